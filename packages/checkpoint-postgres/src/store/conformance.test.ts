import { describeStore } from "@perdure/checkpoint-conformance";
import { postgresUrl, type Server, startPgBouncer } from "@perdure/test-servers";
import { escapeIdentifier } from "pg";
import { afterAll, beforeAll, describe } from "vitest";
import { runSql, scratchDatabase, scratchSchema } from "../../test/store-databases.ts";
import { PostgresStore } from "../index.ts";

function describeAt(name: string, url: () => string): void {
  describeStore(name, (options) => {
    const schema = scratchSchema(url());
    // The server's clock cannot be moved on, so the items' times are moved back.
    const age = `UPDATE ${escapeIdentifier(schema)}.perdure_store_items SET expires_at = expires_at - $1`;
    return {
      store: PostgresStore.fromConnString(url(), { ...options, schema }),
      peer: PostgresStore.fromConnString(url(), { ...options, schema }),
      elapse: async (ms) => void (await runSql(url(), age, [Math.ceil(ms)])),
    };
  });
}

describeAt("PostgresStore", postgresUrl);

describe("behind PgBouncer", () => {
  const direct = scratchDatabase('CREATE SCHEMA "Ext %s"; CREATE EXTENSION vector SCHEMA "Ext %s"');
  let bouncer: Server;
  beforeAll(async () => {
    bouncer = await startPgBouncer(direct());
  });
  afterAll(() => bouncer.stop());
  describeAt("PostgresStore with pgvector", () => bouncer.url);
});
