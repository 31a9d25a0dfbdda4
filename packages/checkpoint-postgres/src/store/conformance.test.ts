import { describeStore } from "@perdure/checkpoint-conformance";
import { postgresUrl, requirePgvector, type Server, startPgBouncer } from "@perdure/test-servers";
import { escapeIdentifier } from "pg";
import { beforeAll, describe } from "vitest";
import { AWKWARD, scratchSchema } from "../../test/scratch-schemas.ts";
import { runSql, scratchDatabase } from "../../test/store-databases.ts";
import { PostgresStore } from "../index.ts";

function describeAt(name: string, url: () => string): void {
  describeStore(name, (options) => {
    const schema = scratchSchema(AWKWARD, url());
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
  const direct = scratchDatabase();
  let bouncer: Server;
  beforeAll(async () => {
    await requirePgvector(direct());
    await runSql(direct(), 'CREATE SCHEMA "Ext %s"; CREATE EXTENSION vector SCHEMA "Ext %s"');
    bouncer = await startPgBouncer(direct());
    return () => bouncer.stop();
  });
  describeAt("PostgresStore with pgvector", () => bouncer.url);
});
