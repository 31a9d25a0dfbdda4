import { crc32 } from "node:zlib";
import type { RowWrite } from "@perdure/checkpoint";
import type { Statements } from "../database/statements.ts";
import { LIVE } from "./store-schema.ts";
import { packVectors } from "./vector-bytes.ts";

/** No scope holds one, as they are printable. */
const SCOPE_SEPARATOR = "\n";

export function writeItem(sql: Statements, write: RowWrite, now: number): void {
  const { address, longAddress, scopes, json, vectors, ttlMs } = write;
  const [id, live] =
    sql
      .rows<[number, number]>(`SELECT id, ${LIVE} FROM perdure_store_items WHERE address = ?`)
      .get(now, address) ?? [];
  if (id !== undefined && (json === null || !live)) removeItem(sql, id);
  if (json === null) return;
  const expiresAt = ttlMs === null ? null : now + ttlMs;
  const contents = [now, ttlMs, expiresAt, crc32(json), vectors[0]?.length ?? 0, json, packVectors(vectors)];
  const columns = "updated_at, ttl_ms, expires_at, checksum, dims, value, vectors";
  if (live) {
    sql
      .command(`UPDATE perdure_store_items SET (${columns}) = (?, ?, ?, ?, ?, ?, ?) WHERE id = ?`)
      .run(...contents, id);
    return;
  }
  const { lastInsertRowid } = sql
    .command(
      `INSERT INTO perdure_store_items (${columns}, created_at, address, long_address, scopes)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    )
    .run(...contents, now, address, longAddress, scopes.join(SCOPE_SEPARATOR));
  const addScope = sql.command("INSERT INTO perdure_store_scopes VALUES (?, ?)");
  for (const scope of scopes) addScope.run(scope, lastInsertRowid);
}

export function refreshItem(sql: Statements, address: string, now: number): void {
  sql
    .command("UPDATE perdure_store_items SET expires_at = ? + ttl_ms WHERE address = ? AND expires_at > ?")
    .run(now, address, now);
}

/** Frees up to `count` expired items, and says how many. */
export function sweepItems(sql: Statements, count: number, now: number): number {
  const ids: number[] = [];
  for (const id of sql
    .values<number>("SELECT id FROM perdure_store_items WHERE expires_at <= ? ORDER BY expires_at")
    .iterate(now)) {
    if (ids.push(id) === count) break;
  }
  for (const id of ids) removeItem(sql, id);
  return ids.length;
}

function removeItem(sql: Statements, id: number): void {
  const scopes = sql
    .values<string>("DELETE FROM perdure_store_items WHERE id = ? RETURNING scopes")
    .get(id) as string;
  const removeScope = sql.command("DELETE FROM perdure_store_scopes WHERE scope = ? AND item = ?");
  for (const scope of scopes.split(SCOPE_SEPARATOR)) removeScope.run(scope, id);
}
