import { describeTransactionalSaver } from "@perdure/checkpoint-conformance";
import { postgresUrl, type Server, startPgBouncer } from "@perdure/test-servers";
import { escapeIdentifier } from "pg";
import { afterAll, beforeAll } from "vitest";
import { openPool, openSaver, scratchSchema } from "../../test/scratch-schemas.ts";

let pooler: Server;
beforeAll(async () => {
  pooler = await startPgBouncer(postgresUrl());
}, 600_000);
afterAll(() => pooler?.stop());

/** Parsers that spoil every value, as a pool's own settings must not reach the saver's queries. */
const types = { getTypeParser: () => () => "spoilt" };

const kinds = {
  "on a URL": { start: "plain", source: () => postgresUrl() },
  "on a pool behind PgBouncer, in a schema with an awkward name": {
    start: `"'\\ $perdure$ $1 線`,
    source: () => openPool(pooler.url, { max: 3, types }),
  },
};

for (const [kind, { start, source }] of Object.entries(kinds)) {
  describeTransactionalSaver(`PostgresSaver ${kind}`, async () => {
    const schema = scratchSchema(start);
    const [user, payments] = [openPool(), `${escapeIdentifier(schema)}.payments`];
    await user.query(`CREATE SCHEMA ${escapeIdentifier(schema)}; CREATE TABLE ${payments} (reference text)`);
    return {
      saver: openSaver(schema, source()),
      peer: openSaver(schema, source()),
      insertRow: (client, value) => client.query(`INSERT INTO ${payments} VALUES ($1)`, [value]),
      readRows: async () => (await user.query(`TABLE ${payments}`)).rows.map(({ reference }) => reference),
    };
  });
}
