import { hash } from "node:crypto";
import { setImmediate } from "node:timers";
import { setImmediate as nextTurn } from "node:timers/promises";
import type {
  ItemRow,
  NamespaceRow,
  NamespaceScan,
  RowPage,
  RowScan,
  RowWrite,
  StoreTables,
} from "@perdure/checkpoint";
import type { Connection } from "../database/connection.ts";
import { readItem, scanItems, scanNamespaces } from "./item-reads.ts";
import { refreshItem, sweepItems, writeItem } from "./item-writes.ts";

/** Runs each of the store's statements in a transaction. The time is read inside it, after any wait for a lock. */
export class SqliteTables implements StoreTables {
  readonly digest = (text: string): string => hash("sha256", text);
  readonly schedule: (flush: () => void) => void = setImmediate;
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  setup(): Promise<void> {
    return this.#connection.read(() => {});
  }

  close(): void {
    this.#connection.close();
  }

  read(addresses: readonly string[]): Promise<ItemRow[]> {
    return this.#connection.read((sql) =>
      addresses.flatMap((address) => readItem(sql, address, Date.now()) ?? []),
    );
  }

  write(writes: readonly RowWrite[], sweepCount: number): Promise<void> {
    return this.#connection.write("synced", (sql) => {
      const now = Date.now();
      for (const write of writes) writeItem(sql, write, now);
      sweepItems(sql, sweepCount, now);
    });
  }

  async scan(scan: RowScan): Promise<RowPage> {
    // The driver blocks, so a long scan lets timers run between its pages.
    if (scan.afterId > 0) await nextTurn();
    return this.#connection.read((sql) => scanItems(sql, scan, Date.now()));
  }

  async namespaces(scan: NamespaceScan): Promise<NamespaceRow[]> {
    await nextTurn();
    return this.#connection.read((sql) => scanNamespaces(sql, scan, Date.now()));
  }

  refresh(addresses: readonly string[]): Promise<void> {
    return this.#connection.write("synced", (sql) => {
      for (const address of addresses) refreshItem(sql, address, Date.now());
    });
  }

  async sweep(count: number): Promise<number> {
    await nextTurn();
    return this.#connection.write("unsynced", (sql) => sweepItems(sql, count, Date.now()));
  }
}
