import type { Layout } from "../database/layout.ts";

export const STORE_LAYOUT: Layout = {
  owner: "store",
  versionTable: "perdure_store_schema",
  version: 1,
  statements: [
    "CREATE TABLE perdure_store_schema (version INTEGER NOT NULL)",
    // The long columns come last, so that reading the others never follows their overflow pages.
    `CREATE TABLE perdure_store_items (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    address TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    ttl_ms INTEGER,
    expires_at INTEGER,
    checksum INTEGER NOT NULL,
    dims INTEGER NOT NULL,
    scopes TEXT NOT NULL,
    long_address TEXT,
    value TEXT NOT NULL,
    vectors BLOB
  )`,
    "CREATE UNIQUE INDEX perdure_store_items_by_address ON perdure_store_items (address)",
    "CREATE INDEX perdure_store_items_by_expiry ON perdure_store_items (expires_at) WHERE expires_at IS NOT NULL",
    // An item is listed under every prefix of its namespace, so a scan reads one range that is already in order.
    `CREATE TABLE perdure_store_scopes (
    scope TEXT NOT NULL,
    item INTEGER NOT NULL,
    PRIMARY KEY (scope, item)
  ) WITHOUT ROWID`,
  ],
};

/** Holds for an item that has not expired, from one parameter: the time. */
export const LIVE = "(expires_at IS NULL OR expires_at > ?)";
