import { createHash } from "node:crypto";
import { setImmediate } from "node:timers";
import {
  allOver,
  type ItemRow,
  type NamespaceRow,
  type NamespaceScan,
  type RowPage,
  type RowScan,
  type RowWrite,
  type StoreTables,
} from "@perdure/checkpoint";
import { type Batcher, MAX_BATCH_SIZE } from "../server/batcher.ts";
import type { Argument } from "../server/clients.ts";
import type { Settings } from "../server/options.ts";
import type { Access } from "../server/script.ts";
import { Storage } from "../server/storage.ts";
import { ITEM_DIALECT } from "./item-dialect.ts";
import { decodeVectors, encodeVectors } from "./vectors.ts";

type RowReply = [
  id: Buffer,
  address: Buffer,
  json: Buffer,
  createdAt: Buffer,
  updatedAt: Buffer,
  vectors: Buffer,
];

/** What a walk found, and where to go on unless it reached the end. */
type WalkReply<Row> = [rows: Row[], next?: Buffer | number | string];

/** At most eight operations that walk an index share a script call. */
const WALK_WEIGHT = MAX_BATCH_SIZE / 8;

/**
 * Keeps items under one hash tag, which gives them one order of creation and lets a script change an item
 * together with its indexes. Each write is atomic by itself, which is all that a store promises.
 */
export class RedisTables implements StoreTables {
  readonly #area: string;
  readonly #storage: Storage;
  readonly #batcher: Batcher;

  constructor(settings: Settings) {
    // With the prefix in the tag, different stores spread over a cluster.
    this.#area = `${settings.root}{store:${settings.prefix}}:`;
    this.#storage = new Storage(settings, ITEM_DIALECT, [this.#area]);
    this.#batcher = this.#storage.addBatcher();
  }

  digest(text: string): string {
    return createHash("sha256").update(text).digest("hex");
  }

  schedule(flush: () => void): void {
    setImmediate(flush);
  }

  setup(): Promise<void> {
    return this.#storage.setUp();
  }

  close(): void {
    this.#storage.close();
  }

  async read(addresses: readonly string[]): Promise<ItemRow[]> {
    const rows = await Promise.all(
      addresses.map((address) => this.#run<RowReply | []>("get", "read", [address])),
    );
    return rows.flatMap((row) => (row.length === 0 ? [] : decodeRow(row)));
  }

  async write(writes: readonly RowWrite[], sweepCount: number): Promise<void> {
    const calls = writes.map(({ address, longAddress, scopes, json, vectors, ttlMs }) => {
      const args = [
        address,
        longAddress ?? "",
        `${scopes.join("\n")}\n`,
        json ?? "",
        encodeVectors(vectors),
        `${ttlMs ?? ""}`,
      ];
      return this.#run("write", json === null ? "maintain" : "grow", args);
    });
    await allOver([...calls, this.sweep(sweepCount)]);
  }

  async scan(scan: RowScan): Promise<RowPage> {
    const [rows, next] = await this.#walk<RowReply>("scan", scan);
    return { rows: rows.map(decodeRow), resumeAfter: next === undefined ? undefined : Number(next) };
  }

  async namespaces(scan: NamespaceScan): Promise<NamespaceRow[]> {
    const found: NamespaceRow[] = [];
    for (let from: string | undefined = scan.from; from !== undefined && found.length < scan.count; ) {
      const request: NamespaceScan = { ...scan, from, count: scan.count - found.length };
      const [rows, next] = await this.#walk<[Buffer, Buffer?]>("namespaces", request);
      for (const [address, longAddress] of rows)
        found.push([address.toString(), longAddress?.toString() ?? null]);
      from = next?.toString();
    }
    return found;
  }

  refresh(addresses: readonly string[]): Promise<void> {
    return allOver(addresses.map((address) => this.#run("refresh", "maintain", [address])));
  }

  async sweep(count: number): Promise<number> {
    return Number(await this.#run("sweep", "maintain", [String(count)]));
  }

  #walk<Row>(name: string, request: RowScan | NamespaceScan): Promise<WalkReply<Row>> {
    return this.#run(name, "read", [JSON.stringify(request)], WALK_WEIGHT);
  }

  #run<Result>(name: string, access: Access, args: Argument[], weight = 0): Promise<Result> {
    return this.#batcher.run({ name, access, area: this.#area, args, weight });
  }
}

function decodeRow([id, address, json, createdAt, updatedAt, vectors]: RowReply): ItemRow {
  return {
    id: Number(id.toString()),
    address: address.toString(),
    json: json.toString(),
    vectors: decodeVectors(vectors),
    createdAt: Number(createdAt.toString()),
    updatedAt: Number(updatedAt.toString()),
  };
}
