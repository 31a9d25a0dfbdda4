import { randomUUID } from "node:crypto";
import type { BaseStore, StoreOptions } from "@perdure/checkpoint";
import { InMemoryStore } from "@perdure/checkpoint-memory";
import { PostgresStore } from "@perdure/checkpoint-postgres";
import { SqliteStore } from "@perdure/checkpoint-sqlite";
import { postgresUrl, requirePgvector } from "@perdure/test-servers";
import fc from "fast-check";
import { Pool } from "pg";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";

const database = `stores_${randomUUID().replaceAll("-", "")}`;
const server = new Pool({ connectionString: postgresUrl() });
const url = Object.assign(new URL(postgresUrl()), { pathname: `/${database}` }).href;

beforeAll(async () => {
  await server.query(`CREATE DATABASE ${database}`);
});
afterAll(async () => {
  await server.query(`DROP DATABASE ${database}`);
  await server.end();
});

async function createPgvector() {
  await requirePgvector(url);
  const pool = new Pool({ connectionString: url });
  await pool.query("CREATE EXTENSION IF NOT EXISTS vector");
  await pool.end();
}

const KINDS = {
  SqliteStore: (options?: StoreOptions) => new SqliteStore(":memory:", options),
  "PostgresStore with pgvector": (options?: StoreOptions) =>
    new PostgresStore(url, { ...options, schema: randomUUID() }),
};

const seeded = (numRuns: number) => ({ seed: 4, numRuns });
const page = { limit: fc.constantFrom(1, 3, 10, Infinity), offset: fc.nat(4) };

// Labels that end on either side of the length at which index keys are cut, and around the escapes' edges.
const label = fc.constantFrom(
  ...["a", "b", "a ", " ", "!", '"', "}", "~", "~~", "\0", "\uffff", "😀", "*"],
  ...[508, 509, 510, 511, 512].map((length) => "x".repeat(length)),
  ...["a", "b", "c"].map((end) => "線".repeat(200) + end),
);
const labels = (minLength: number, maxLength: number) => fc.array(label, { minLength, maxLength });

const text = fc.constantFrom(
  "",
  "a",
  "%",
  "_",
  "\\",
  '"a":1',
  "\0",
  "\ud800",
  `${"😀".repeat(200)}`,
  "\u2028",
);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.oneof(text, fc.constantFrom(0, -0, 1, 10, -1, 1e21, 1e-7, true, false, null)),
    fc.array(tie("value"), { maxLength: 2 }),
    fc.dictionary(fc.constantFrom("a", "b"), tie("value"), { noNullPrototype: true }),
  ),
}));
const field = fc.constantFrom("a", "%", "\\", "\0");
const condition = fc.oneof(
  fc.record({ $eq: value }, { noNullPrototype: true }),
  fc.record({ $in: fc.array(value) }, { noNullPrototype: true }),
  fc.record({ $ne: value }, { noNullPrototype: true }),
  fc.record({ $gte: fc.oneof(text, fc.nat(2)) }, { noNullPrototype: true }),
);

describe.each(Object.entries(KINDS))("%s answers as InMemoryStore does", (name, open) => {
  if (name.endsWith("pgvector")) beforeAll(createPgvector);

  async function filled(
    puts: { namespace: string[]; key: string; value: object | null }[],
    options?: StoreOptions,
  ) {
    const stores = [open(options), new InMemoryStore(options)] as const;
    onTestFinished(() => stores[0].stop());
    for (const store of stores) await store.batch(puts);
    return async (ask: (store: BaseStore) => Promise<object[]>) => {
      const [actual, expected] = await Promise.all(stores.map(ask));
      const timeless = (found: object) => ({ ...found, createdAt: 0, updatedAt: 0 });
      expect(actual?.map(timeless)).toEqual(expected?.map(timeless));
    };
  }

  it("for long and awkward namespaces", async () => {
    const agree = await filled(
      fc.sample(labels(1, 4), seeded(1500)).map((namespace, at) => ({ namespace, key: `${at}`, value: {} })),
    );
    const listing = fc.record({
      prefix: labels(0, 2),
      suffix: labels(0, 1),
      maxDepth: fc.integer({ min: 1, max: 5 }),
      ...page,
    });
    await fc.assert(
      fc.asyncProperty(listing, async (options) => {
        await agree((store) => store.listNamespaces({ ...options }));
        await agree((store) =>
          store.search(options.prefix, { limit: options.limit, offset: options.offset }),
        );
      }),
      seeded(300),
    );
  });

  it("for filters", async () => {
    const values = fc.sample(fc.dictionary(field, value, { noNullPrototype: true }), seeded(600));
    const agree = await filled(values.map((value, at) => ({ namespace: ["n"], key: `${at}`, value })));
    const filter = fc.dictionary(field, condition, { minKeys: 1, maxKeys: 2, noNullPrototype: true });
    await fc.assert(
      fc.asyncProperty(fc.record({ filter, ...page }), (options) =>
        agree((store) => store.search([], { ...options })),
      ),
      seeded(400),
    );
  });

  it("for queries, to the last digit, among near ties and huge, tiny and zero vectors", async () => {
    const vector = fc
      .tuple(
        fc.array(fc.constantFrom(0, 1, 1 + 2 ** -20, -1, 0.3), { minLength: 3, maxLength: 3 }),
        fc.constantFrom(1, 3, 1e-30, 1e30),
      )
      .map(([numbers, scale]) => JSON.stringify(numbers.map((number) => number * scale)));
    const index = {
      dims: 3,
      fields: ["texts[*]"],
      embeddings: (texts: string[]) => texts.map((text) => JSON.parse(text)),
    };
    const puts = fc
      .sample(fc.array(vector, { maxLength: 2 }), seeded(700))
      .map((texts, n) => ({ namespace: ["n"], key: `${n}`, value: { texts, n } }));
    const agree = await filled(puts, { index });
    const filter = fc.constantFrom({}, { n: { $gt: 690 } }, { n: { $in: [1, 2, 3] } });
    await fc.assert(
      fc.asyncProperty(fc.record({ query: vector, filter, ...page }), (options) =>
        agree((store) => store.search([], { ...options })),
      ),
      seeded(80),
    );
  });

  it("for items too large to share a page, and a match that comes after thousands", async () => {
    const big = [1, 2, 3, 4].map((n) => ({
      namespace: ["big"],
      key: `${n}`,
      value: { text: "é".repeat(5_000_000) },
    }));
    const small = Array.from({ length: 9000 }, (_, n) => ({
      namespace: ["small"],
      key: `${n}`,
      value: { n },
    }));
    const agree = await filled([...big, ...small]);
    await agree((store) => store.search(["big"]));
    await agree((store) => store.search(["small"], { filter: { n: { $in: [4095, 4096, 8999] } } }));
    const many = Array.from({ length: 2000 }, (_, n) => 3 * n);
    await agree((store) => store.search(["small"], { filter: { n: { $in: many } }, offset: 1995 }));
  });
});
