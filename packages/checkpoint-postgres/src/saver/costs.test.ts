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

/** A saver, and a count of the rows and index entries that a call of it reads. */
function countingSaver() {
  const schema = scratchSchema();
  const pool = openPool(postgresUrl(), { max: 1 });
  const sql = `SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relnamespace = '${schema}'::regnamespace`;
  const total = async () => Number((await pool.query(sql)).rows[0].sum);
  const readBy = async (call) => {
    await pool.query("BEGIN");
    const before = await total();
    await call();
    const read = (await total()) - before;
    await pool.query("COMMIT");
    expect(read).toBeGreaterThan(0);
    return read;
  };
  const analyze = (table) => pool.query(`ANALYZE ${schema}.perdure_${table}`);
  return { saver: openSaver(schema, pool), readBy, analyze };
}

const names = (start, length) => Array.from({ length }, (_, n) => `${start}${n}`);

it("finds an entry by its key in a thread that has many, where most threads have one", async () => {
  const { saver, readBy, analyze } = countingSaver();
  await Promise.all(names("other", 500).map((key) => saver.post({ threadId: key, key, value: "v" })));
  await analyze("entries");
  const threadId = "long";
  const writer = await Writer.claim(saver, threadId);
  const keys = names("used:", 5000);
  await writer.append(["a"], { putEntries: keys.map((key) => ({ key, value: "v" })) });
  const calls = [
    () => saver.post({ threadId, key: "mail:1", value: "v" }),
    () => saver.readEntries({ threadId, key: "absent", limit: 1 }),
    () => saver.readEntries({ threadId, prefix: "mail:", limit: 10 }),
    () => saver.readEntries({ threadId, limit: 10 }),
    () =>
      writer.append(["b"], { putEntries: [{ key: "k", value: "v" }], removeEntries: ["mail:1", "absent"] }),
  ];
  for (const call of calls) expect(await readBy(call), String(call)).toBeLessThan(30);

  const common = { threadId, prefix: "used:", direction: "backward", limit: 3 };
  expect(await readBy(() => saver.readEntries(common))).toBeLessThan(1100);
  const first = await saver.readEntries(common);
  const second = await saver.readEntries({ ...common, after: first[2].position });
  expect([...first, ...second].map(({ key }) => key)).toEqual(keys.slice(-6).reverse());
});

it("lists a page of the many threads that share a label without reading them all", async () => {
  const { saver, readBy, analyze } = countingSaver();
  await Promise.all(names("t", 2000).map((threadId) => saver.setMetadata({ threadId, set: { team: "a" } })));
  await analyze("threads");
  await analyze("labels");
  expect(await readBy(() => saver.list({ metadata: { team: "a" }, limit: 10 }))).toBeLessThan(100);
});
