import { meetsAll } from "./filter.ts";
import type { SearchPlan } from "./plan-operation.ts";
import type { RankedItem, ScanRequest, StoreBackend, StoredItem } from "./store-backend.ts";
import { StoreError } from "./store-error.ts";

/** Finds the page of items that a search asks for. `query` is its text, embedded. */
export async function searchItems(
  backend: StoreBackend,
  { prefix, conditions, limit, offset }: SearchPlan,
  query: Float32Array | undefined,
): Promise<RankedItem[]> {
  if (limit === 0) return [];
  const request = { prefix, conditions, withVectors: false, wanted: offset + limit };
  if (query === undefined) return takePage(backend.scan(request), request, offset);
  const ranked = await backend.scanNearest?.(request, query);
  return ranked ? takePage(ranked, request, offset) : (await rank(backend, request, query)).slice(offset);
}

async function takePage(
  pages: AsyncIterable<readonly RankedItem[]>,
  { conditions, wanted }: ScanRequest,
  offset: number,
): Promise<RankedItem[]> {
  const taken: RankedItem[] = [];
  let matches = 0;
  for await (const page of pages) {
    for (const item of page) {
      if (!meetsAll(item.json, conditions)) continue;
      if (++matches > offset) taken.push(item);
      if (matches === wanted) return taken;
    }
  }
  return taken;
}

/** Scores every match, holding only about as many as are wanted. The sort is stable, so ties stay oldest first. */
async function rank(backend: StoreBackend, request: ScanRequest, query: Float32Array): Promise<RankedItem[]> {
  const { conditions, wanted } = request;
  const belowAnyCosine = -2;
  const keepBest = (items: RankedItem[]): RankedItem[] =>
    items.sort((a, b) => (b.score ?? belowAnyCosine) - (a.score ?? belowAnyCosine)).slice(0, wanted);
  let best: RankedItem[] = [];
  for await (const page of backend.scan({ ...request, withVectors: true, wanted: Infinity })) {
    for (const item of page) {
      if (meetsAll(item.json, conditions)) best.push({ ...item, score: scoreOf(item, query) });
    }
    if (best.length > 2 * wanted) best = keepBest(best);
  }
  return keepBest(best);
}

/** The best cosine similarity of an item's vectors to the query. Throws if they are of another length. */
export function scoreOf(
  { namespace, key, vectors = [] }: StoredItem,
  query: Float32Array,
): number | undefined {
  let best: number | undefined;
  for (const vector of vectors) {
    if (vector.length !== query.length) {
      throw new StoreError(
        "INVALID_EMBEDDING",
        `${JSON.stringify(key)} in ${JSON.stringify(namespace)} was embedded with ${vector.length} dimensions, ` +
          `and the query with ${query.length}. After a change of model, put each item again.`,
      );
    }
    best = Math.max(best ?? -Infinity, cosine(vector, query));
  }
  return best;
}

function cosine(left: Float32Array, right: Float32Array): number {
  let product = 0;
  let leftSquares = 0;
  let rightSquares = 0;
  for (let at = 0; at < left.length; at++) {
    const a = left[at] as number;
    const b = right[at] as number;
    product += a * b;
    leftSquares += a * a;
    rightSquares += b * b;
  }
  return product === 0 ? 0 : product / Math.sqrt(leftSquares * rightSquares);
}
