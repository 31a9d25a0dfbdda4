import { Writer } from "@perdure/checkpoint-conformance";
import { postgresUrl } from "@perdure/test-servers";
import { expect, it } from "vitest";
import { openPool, openSaver, scratchSchema } from "../../test/scratch-schemas.ts";

it("a batch reads only its own rows, also with plans that were made while the tables were tiny", async () => {
  const schema = scratchSchema();
  // With one connection, the saver's statements run in the transaction whose reads are counted.
  const pool = openPool(postgresUrl(), { max: 1 });
  const saver = openSaver(schema, pool);
  const run = async (start, count) => {
    const ids = Array.from({ length: count }, (_, id) => `${start} ${id}`);
    await Promise.all(ids.map((threadId) => saver.post({ threadId, key: "mail", value: "v" })));
    const writers = await Promise.all(ids.map((id) => Writer.claim(saver, id)));
    const changes = { putEntries: [{ key: "k", value: "v" }], removeEntries: ["mail"] };
    await Promise.all(writers.map((writer) => writer.append(["a"], changes)));
  };
  const rowsRead = async () => {
    const sql =
      "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables WHERE schemaname = $1";
    return Number((await pool.query(sql, [schema])).rows[0].sum);
  };
  await run("first", 2);
  const tables = ["threads", "records", "entries"].map((table) => `${schema}.perdure_${table}`);
  await pool.query(`VACUUM ANALYZE ${tables}`);
  await run("many", 500);

  await pool.query("BEGIN");
  const before = await rowsRead();
  await run("last", 5);
  const read = (await rowsRead()) - before;
  await pool.query("COMMIT");
  expect(read).toBeGreaterThan(5);
  expect(read).toBeLessThan(100);
});
