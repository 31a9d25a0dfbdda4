import { crc32 } from "node:zlib";
import {
  type ItemRow,
  type NamespaceRow,
  type NamespaceScan,
  PAGE_SIZE_BYTES,
  pastNamespace,
  type RowPage,
  type RowScan,
} from "@perdure/checkpoint";
import type { Statements } from "../database/statements.ts";
import { damaged } from "../database/storage-errors.ts";
import { LIVE } from "./store-schema.ts";
import { unpackVectors } from "./vector-bytes.ts";

const COLUMNS = "id, coalesce(long_address, address), value, checksum, created_at, updated_at";

/** A filter is tried on only so many rows a page, so that a rare match does not hold up the event loop. */
const WINDOW_END =
  "SELECT item FROM perdure_store_scopes WHERE scope = ? AND item > ? ORDER BY item LIMIT 1 OFFSET 4095";

type Row = [
  id: number,
  address: string,
  json: string,
  checksum: number,
  createdAt: number,
  updatedAt: number,
  dims?: number,
  vectors?: Buffer | null,
];

function itemRow(
  sql: Statements,
  [id, address, json, checksum, createdAt, updatedAt, dims, bytes]: Row,
): ItemRow {
  if (crc32(json) !== checksum)
    throw damaged(sql.database.name, `the store's item ${JSON.stringify(address)} fails its checksum`);
  return { id, address, json, createdAt, updatedAt, vectors: unpackVectors(bytes ?? null, dims ?? 0) };
}

export function readItem(sql: Statements, address: string, now: number): ItemRow | undefined {
  const row = sql
    .rows<Row>(`SELECT ${COLUMNS} FROM perdure_store_items WHERE address = ? AND ${LIVE}`)
    .get(address, now);
  return row && itemRow(sql, row);
}

export function scanItems(sql: Statements, scan: RowScan, now: number): RowPage {
  const { scope, afterId, fragments, count, withVectors } = scan;
  const narrowing = fragments
    .map((list) => ` AND (${[...list.map(() => "instr(value, ?)"), "0"].join(" OR ")})`)
    .join("");
  const text = `SELECT ${COLUMNS}${withVectors ? ", dims, vectors" : ""}
    FROM perdure_store_scopes CROSS JOIN perdure_store_items ON id = item
    WHERE scope = ? AND item > ? AND item <= ? AND ${LIVE}${narrowing} ORDER BY item`;
  // Filters come in too many shapes to keep a statement for each.
  const statement = narrowing === "" ? sql.rows<Row>(text) : sql.rowsOnce<Row>(text);
  const windowEnd = narrowing === "" ? undefined : sql.values<number>(WINDOW_END).get(scope, afterId);
  const rows: ItemRow[] = [];
  let size = 0;
  for (const row of statement.iterate(
    scope,
    afterId,
    windowEnd ?? Number.MAX_SAFE_INTEGER,
    now,
    ...fragments.flat(),
  )) {
    size += row[2].length + (row[7]?.length ?? 0);
    if (rows.push(itemRow(sql, row)) === count || size >= PAGE_SIZE_BYTES)
      return { rows, resumeAfter: row[0] };
  }
  return { rows, resumeAfter: windowEnd };
}

export function scanNamespaces(sql: Statements, scan: NamespaceScan, now: number): NamespaceRow[] {
  const first = sql.rows<[string, string | null]>(
    `SELECT address, long_address FROM perdure_store_items INDEXED BY perdure_store_items_by_address
     WHERE address >= ? AND address < ? AND ${LIVE} ORDER BY address LIMIT 1`,
  );
  const rows: NamespaceRow[] = [];
  for (let { from } = scan; rows.length < scan.count; ) {
    const row = first.get(from, scan.before, now);
    if (row === undefined) break;
    rows.push(row);
    from = pastNamespace(row[0], scan.depth);
  }
  return rows;
}
