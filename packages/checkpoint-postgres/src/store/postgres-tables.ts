import { hash } from "node:crypto";
import { setImmediate } from "node:timers";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type ItemRow,
  isTransient,
  type NamespaceRow,
  type NamespaceScan,
  PAGE_SIZE_BYTES,
  type RowPage,
  type RowScan,
  type RowWrite,
  type StoreTables,
  type VectorRanking,
} from "@perdure/checkpoint";
import type { Database, Row } from "../database/database.ts";
import { textArray } from "../database/long-texts.ts";
import { filterValues } from "./conditions.ts";
import { formatVectors, parseVectors } from "./float-arrays.ts";

/** How long a call is tried again, which is enough to use up a pool of dead connections or to see a restart out. */
const RETRY_FOR_MS = 5000;
const MAX_PAUSE_MS = 200;
const PGVECTOR_MAX_DIMS = 16_000;

type ItemColumns = [
  id: string,
  address: string,
  json: string,
  createdAt: string,
  updatedAt: string,
  dims: string,
  vectorCount: string,
  vectors: string | null,
];

/** Runs each of the store's statements as one call of a function in its schema. All are safe to repeat. */
export class PostgresTables implements StoreTables {
  readonly digest = (text: string): string => hash("sha256", text);
  readonly schedule: (flush: () => void) => void = setImmediate;
  readonly #database: Database;

  readonly ranking: VectorRanking = {
    estimate: async (filter, query, count) => {
      if (query.length > PGVECTOR_MAX_DIMS) return undefined;
      const limit = Number.isSafeInteger(count) ? count : null;
      const [[json] = []] = await this.#call("estimate", [
        ...filterValues(filter),
        formatVectors([query]),
        limit,
      ]);
      return json ? JSON.parse(json) : undefined;
    },
    load: async (ids) => (await this.#call<ItemColumns>("load", [ids])).map(itemRow),
  };

  constructor(database: Database) {
    this.#database = database;
  }

  setup(): Promise<void> {
    return this.#retrying(() => this.#database.setup());
  }

  close(): Promise<void> {
    return this.#database.end();
  }

  async read(addresses: readonly string[]): Promise<ItemRow[]> {
    return (await this.#call<ItemColumns>("read", [addresses])).map(itemRow);
  }

  async write(writes: readonly RowWrite[], sweepCount: number): Promise<void> {
    await this.#call("write", [
      writes.map(({ address }) => address),
      writes.map(({ longAddress }) => longAddress),
      writes.map(({ scopes }) => scopes.join("\n")),
      textArray(writes.map(({ json }) => json)),
      writes.map(({ vectors }) => vectors[0]?.length ?? 0),
      writes.map(({ vectors }) => vectors.length),
      writes.map(({ vectors }) => formatVectors(vectors)),
      writes.map(({ ttlMs }) => ttlMs),
      sweepCount,
    ]);
  }

  async scan(scan: RowScan): Promise<RowPage> {
    const values = [...filterValues(scan), scan.afterId, scan.count, scan.withVectors, PAGE_SIZE_BYTES];
    const rows = await this.#call<ItemColumns>("scan", values);
    const bytes = rows.reduce((total, row) => total + Buffer.byteLength(row[2]) + (row[7]?.length ?? 0), 0);
    const full = rows.length === scan.count || bytes >= PAGE_SIZE_BYTES;
    return { rows: rows.map(itemRow), resumeAfter: full ? Number(rows.at(-1)?.[0]) : undefined };
  }

  namespaces({ from, before, depth, count }: NamespaceScan): Promise<NamespaceRow[]> {
    return this.#call<[string, string | null]>("namespaces", [from, before, depth, count]);
  }

  async refresh(addresses: readonly string[]): Promise<void> {
    await this.#call("refresh", [addresses]);
  }

  async sweep(count: number): Promise<number> {
    const [[freed] = []] = await this.#call("sweep", [count]);
    return Number(freed);
  }

  #call<Result extends Row = Row>(name: string, values: unknown[]): Promise<Result[]> {
    return this.#retrying(() => this.#database.call<Result>(`perdure_store_${name}`, values));
  }

  async #retrying<Result>(work: () => Promise<Result>): Promise<Result> {
    // A statement that timed out may still be running, so it is never sent again.
    const deadline = performance.now() + Math.min(RETRY_FOR_MS, this.#database.timeoutMs - 1);
    for (let pause = 1; ; pause = Math.min(pause * 1.5, MAX_PAUSE_MS)) {
      try {
        return await work();
      } catch (error) {
        if (!isTransient(error) || performance.now() >= deadline) throw error;
      }
      await sleep(pause * Math.random());
    }
  }
}

function itemRow([id, address, json, createdAt, updatedAt, dims, count, floats]: ItemColumns): ItemRow {
  const vectors = floats === null ? [] : parseVectors(floats, Number(count), Number(dims));
  return {
    id: Number(id),
    address,
    json,
    vectors,
    createdAt: Number(createdAt),
    updatedAt: Number(updatedAt),
  };
}
