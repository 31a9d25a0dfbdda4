import { MAX_NAMESPACE_DEPTH } from "../../limits.ts";
import type { Namespace } from "../operations.ts";
import type { NamespaceHints, ScanRequest, StoredItem } from "../store-backend.ts";
import { addressRange, namespaceHead, parseAddress, pastNamespace, scopeKey } from "./address-keys.ts";
import { filterFragments } from "./filter-fragments.ts";
import type { ItemRow, RowFilter, StoreTables } from "./store-tables.ts";

const MAX_PAGE_COUNT = 1024;
const ALL_NAMESPACES: NamespaceHints = { depth: MAX_NAMESPACE_DEPTH, wanted: Infinity };

export function itemOf({ address, json, vectors, createdAt, updatedAt }: ItemRow): StoredItem {
  const { namespace, key } = parseAddress(address);
  return { namespace, key, json, vectors, createdAt, updatedAt };
}

export function rowFilter(tables: StoreTables, { prefix, conditions }: ScanRequest): RowFilter {
  return { scope: scopeKey(prefix, tables.digest), fragments: filterFragments(conditions) };
}

/** First as many as are wanted, and then more each time, since the caller must be passing some over. */
export function* pageCounts(wanted: number, most: number = MAX_PAGE_COUNT): Iterable<number> {
  for (let count = wanted; ; count *= 4) yield Math.min(count, most);
}

/** Passes each address once. An item that is deleted and put again between two pages comes back under a new id. */
export function onceEach(): (row: ItemRow) => boolean {
  const seen = new Set<string>();
  return ({ address }) => seen.size < seen.add(address).size;
}

/** Pages through a prefix, oldest first. */
export async function* scanItems(tables: StoreTables, request: ScanRequest): AsyncIterable<StoredItem[]> {
  const scan = { ...rowFilter(tables, request), withVectors: request.withVectors };
  let afterId = 0;
  const isNew = onceEach();
  for (const count of pageCounts(request.wanted)) {
    const { rows, resumeAfter } = await tables.scan({ ...scan, afterId, count });
    yield rows.filter(isNew).map(itemOf);
    if (resumeAfter === undefined) return;
    afterId = resumeAfter;
  }
}

/** Pages through the namespaces under a prefix, in order, with one look in the index for each. */
export async function* scanNamespaces(
  tables: StoreTables,
  prefix: Namespace,
  { depth, wanted }: NamespaceHints = ALL_NAMESPACES,
): AsyncIterable<Namespace[]> {
  let { from, before } = addressRange(prefix);
  let held: string[] = [];
  for (const count of pageCounts(wanted + 1)) {
    const rows = await tables.namespaces({ from, before, depth, count });
    const texts = [...held, ...rows.map(([address, longAddress]) => longAddress ?? address)].sort();
    const [lastAddress] = rows[count - 1] ?? [];
    // Those that share the last row's head wait, as a later page may hold one that goes before them.
    const head = lastAddress === undefined ? undefined : namespaceHead(lastAddress);
    held = texts.filter((text) => namespaceHead(text) === head);
    yield texts
      .slice(0, texts.length - held.length)
      .map((text) => parseAddress(text).namespace)
      .filter((namespace) => prefix.every((label, at) => label === namespace[at]));
    if (lastAddress === undefined) return;
    from = pastNamespace(lastAddress, depth);
  }
}
