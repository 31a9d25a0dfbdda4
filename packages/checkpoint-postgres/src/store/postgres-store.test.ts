import { randomUUID } from "node:crypto";
import { postgresUrl, requirePgvector, startPostgres, startProxy } from "@perdure/test-servers";
import { escapeIdentifier } from "pg";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { AWKWARD, openPool, openSaver, scratchSchema } from "../../test/scratch-schemas.ts";
import { openStore, runSql, scratchDatabase } from "../../test/store-databases.ts";
import { PostgresStore } from "../index.ts";

const failure = (code: string) => ({ name: "StoreError", code });
const numbers = (length: number) => Array.from({ length }, (_, n) => n);

async function storeBehindProxy(options = {}) {
  const schema = scratchSchema(AWKWARD);
  const proxy = await startProxy(postgresUrl());
  onTestFinished(() => proxy.stop());
  const store = openStore(proxy.url, { schema, ...options });
  await store.start();
  return { store, proxy };
}

describe("setting up", () => {
  it("is safe for many stores and savers at once, in one schema", async () => {
    const schema = scratchSchema(AWKWARD);
    const stores = numbers(4).map(() => openStore(postgresUrl(), { schema }));
    const savers = numbers(2).map(() => openSaver(schema).setup());
    await Promise.all([...savers, ...stores.map((store, n) => store.put(["n"], `${n}`, {}))]);
    expect(await stores[0]?.search([])).toHaveLength(4);
  });

  it("can be left to the user's own migration, and refuses a later release's", async () => {
    const schema = scratchSchema(AWKWARD);
    for (const _ of numbers(2)) await runSql(postgresUrl(), PostgresStore.setupSql({ schema }));
    const readOnly = openPool(postgresUrl(), { options: "-c default_transaction_read_only=on" });
    expect(await openStore(readOnly, { schema }).search([])).toEqual([]);
    await runSql(postgresUrl(), `UPDATE ${escapeIdentifier(schema)}.perdure_schema SET version = 99`);
    await expect(openStore(postgresUrl(), { schema }).start()).rejects.toMatchObject(
      failure("STORAGE_TOO_NEW"),
    );
  });

  it.each([
    [undefined, {}],
    ["postgres://", { schema: "" }],
    ["postgres://", { shema: "a" }],
    ["postgres://", { ttl: 5 }],
  ])("refuses the arguments %j, %j", (url, options) => {
    expect(() => new PostgresStore(url as string, options as object)).toThrow(
      expect.objectContaining(failure("INVALID_OPTION")),
    );
  });
});

describe("connections", () => {
  it("are closed by stop() only if the store opened them", async () => {
    const { store, proxy } = await storeBehindProxy();
    await Promise.all([store.put(["n"], "k", {}), store.stop()]);
    await vi.waitFor(() => expect(proxy.connections).toBe(0));
    await expect(store.search([])).rejects.toMatchObject(failure("STORAGE_CLOSED"));

    const pool = openPool();
    const borrower = openStore(pool, { schema: scratchSchema(AWKWARD) });
    await borrower.start();
    await borrower.stop();
    expect((await pool.query("SELECT 1 AS one")).rows).toEqual([{ one: 1 }]);
  });

  it("that drop while idle or in the middle of a call fail nothing", async () => {
    const { store, proxy } = await storeBehindProxy();
    await Promise.all(numbers(10).map(() => store.search([])));
    proxy.dropConnections();
    await store.put(["n"], "idle", {});
    await Promise.all([proxy.dropNextReply(), store.put(["n"], "reply", {})]);
    await Promise.all([proxy.dropNextRequest(), store.put(["n"], "request", {})]);
    const [, found] = await Promise.all([proxy.dropNextReply(), store.search([])]);
    expect(found.map(({ key }) => key)).toEqual(["idle", "reply", "request"]);
  });

  it.each(["refuse", "goSilent"] as const)("fail a call while they %s, and no later one", async (fault) => {
    const { store, proxy } = await storeBehindProxy({ queryTimeoutMs: 1000 });
    proxy[fault]();
    await expect(store.get(["n"], "k")).rejects.toMatchObject(failure("STORAGE_UNAVAILABLE"));
    proxy.resume();
    expect(await store.get(["n"], "k")).toBeNull();
  });

  it("are spared by writes that are ready together, which apply in order", async () => {
    const { store, proxy } = await storeBehindProxy();
    // A connection's first call also finds out whether a pooler is in between.
    await store.get(["n"], "0");
    const before = proxy.roundTrips;
    const puts = numbers(100).map((n) => store.put(["n"], `${n % 2}`, { n }));
    await Promise.all([...puts, store.delete(["n"], "0"), store.put(["n"], "0", { n: "again" })]);
    expect(proxy.roundTrips - before).toBe(1);
    expect((await store.search([])).map(({ value }) => value.n)).toEqual([99, "again"]);
  });
});

// The store would ride a deadlock out, so the server's own count is what tells.
it("never deadlocks, and keeps what it wrote through a crash of a server that commits lazily", async () => {
  const server = await startPostgres({ settings: { synchronous_commit: "off", deadlock_timeout: "10ms" } });
  onTestFinished(() => server.stop());
  const stores = numbers(4).map(() => openStore(server.url, { ttl: { refreshOnRead: true } }));
  await Promise.all(
    stores.map(async (store, at) => {
      const addresses = numbers(40).map((n) => ({ namespace: ["n", `${n % 3}`], key: `${n}` }));
      for (const round of numbers(30)) {
        const mixed = at % 2 ? addresses : addresses.toReversed();
        const writes = mixed.map((address, n) => ({
          ...address,
          value: (n + round) % 3 ? {} : null,
          ttl: n % 2 ? 1 : 1e-5,
        }));
        await Promise.all([store.batch(writes), store.batch(mixed), store.sweepExpiredItems()]);
      }
      await store.stop();
    }),
  );
  const sessions = "SELECT FROM pg_stat_activity WHERE application_name = 'perdure'";
  await vi.waitFor(async () => expect(await runSql(server.url, sessions)).toEqual([]));
  const totals = `SELECT (SELECT sum(deadlocks) FROM pg_stat_database) AS deadlocks,
    (SELECT count(*) FROM perdure_store_scopes) - 3 * (SELECT count(*) FROM perdure_store_items) AS strays`;
  expect(await runSql(server.url, totals)).toEqual([{ deadlocks: "0", strays: "0" }]);

  const store = openStore(server.url, {});
  await store.put(["last"], "k", {});
  await server.restart({ crash: true });
  expect(await store.get(["last"], "k")).not.toBeNull();
});

describe("in a database of its own", () => {
  const url = scratchDatabase();

  /** A store whose pool counts the rows that it gets, and has one connection. */
  function countingStore(options: object) {
    const pool = openPool(url(), { max: 1 });
    const seen = { rows: 0 };
    pool.on("connect", (client) => client.connection.on("dataRow", () => seen.rows++));
    const rowsOf = async (call: () => Promise<unknown>) => {
      seen.rows = 0;
      await call();
      return seen.rows;
    };
    return { pool, rowsOf, store: openStore(pool, options) };
  }

  it("reads what a page needs, by plans that were made while the tables were empty", async () => {
    const { pool, rowsOf, store } = countingStore({ schema: "costs" });
    const calls = [
      () => store.search(["big"]),
      () => store.search(["small"]),
      () => store.get(["big", "1"], "1", { refreshTtl: true }),
      () => store.put(["small"], "k", {}),
      () => store.delete(["big", "2"], "2"),
      () => store.listNamespaces(),
    ];
    for (const call of calls) await call();
    await store.batch(
      numbers(5000).map((n) => ({ namespace: ["big", `${n % 5}`], key: `${n}`, value: { n }, ttl: 9 })),
    );
    const tuples = `SELECT sum(pg_stat_get_xact_tuples_returned(oid))::int AS count FROM pg_class
      WHERE relnamespace = 'costs'::regnamespace`;
    for (const call of calls) {
      // Within a transaction, the session's counters only rise.
      await pool.query("BEGIN");
      const before = (await pool.query(tuples)).rows[0].count;
      await call();
      const read = (await pool.query(tuples)).rows[0].count - before;
      await pool.query("COMMIT");
      expect(read).toBeGreaterThan(0);
      expect(read).toBeLessThan(30);
    }
    expect(await rowsOf(() => store.search(["big"], { filter: { n: 499 } }))).toBe(1);
  });

  it("needs no more rights than the docs name, also beside a pgvector that it may not use", async () => {
    await requirePgvector(url());
    const role = `store_${randomUUID().replaceAll("-", "")}`;
    await runSql(
      url(),
      `${PostgresStore.setupSql({ schema: "granted" })}
      CREATE SCHEMA closed; CREATE EXTENSION vector SCHEMA closed;
      CREATE ROLE ${role}; GRANT USAGE ON SCHEMA granted TO ${role};
      GRANT USAGE ON granted.perdure_store_ids TO ${role}; GRANT SELECT ON granted.perdure_schema TO ${role};
      GRANT SELECT, INSERT, UPDATE, DELETE ON granted.perdure_store_items, granted.perdure_store_scopes TO ${role}`,
    );
    onTestFinished(
      async () =>
        void (await runSql(url(), `DROP EXTENSION vector; DROP OWNED BY ${role}; DROP ROLE ${role}`)),
    );
    const pool = openPool(url(), { options: `-c role=${role}` });
    const store = openStore(pool, { schema: "granted", index: { dims: 1, embeddings: () => [[1]] } });
    await store.put(["n"], "k", {}, undefined, { ttl: 1 });
    expect(await store.search([], { query: "q", refreshTtl: true })).toMatchObject([{ score: 1 }]);
    await store.delete(["n"], "k");
    expect(await store.listNamespaces()).toEqual([]);
  });

  it("ranks through pgvector from when it is created, and refuses other dims either way", async () => {
    await requirePgvector(url());
    const embeddings = (texts: string[]) =>
      texts.map((text) => [Math.cos(Number(text)), Math.sin(Number(text))]);
    const { pool, rowsOf, store } = countingStore({ index: { dims: 2, embeddings, fields: ["angle"] } });
    const other = openStore(pool, { index: { dims: 1, embeddings: () => [[1]] } });
    await store.batch(numbers(500).map((n) => ({ namespace: ["n"], key: `${n}`, value: { angle: n } })));
    const search = () => store.search(["n"], { query: "7", limit: 3 });
    const outcomes = async () => [
      await search(),
      await other.search(["n"], { query: "7" }).catch((error) => error),
    ];
    const expected = await outcomes();
    expect(expected).toMatchObject([[{ key: "7" }, {}, {}], failure("INVALID_EMBEDDING")]);
    expect(await rowsOf(search)).toBeGreaterThan(500);

    await runSql(url(), "CREATE SCHEMA elsewhere; CREATE EXTENSION vector SCHEMA elsewhere");
    expect(await outcomes()).toEqual(expected);
    expect(await rowsOf(search)).toBeLessThan(10);

    await runSql(url(), "DROP EXTENSION vector");
    expect(await outcomes()).toEqual(expected);
  });
});
