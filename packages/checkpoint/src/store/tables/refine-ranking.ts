import { meetsAll } from "../filter.ts";
import { scoreOf } from "../search-items.ts";
import type { RankedItem, RankedPages, ScanRequest } from "../store-backend.ts";
import { StoreError } from "../store-error.ts";
import type { Estimate, RowFilter, VectorRanking } from "./store-tables.ts";
import { itemOf, onceEach, pageCounts } from "./table-scans.ts";

/** Estimates are small, and asking for more of them means ranking everything again. */
const SPARE_ESTIMATES = 256;
/** Rows loaded beyond those wanted, so that a near tie seldom costs another round trip. */
const SPARE_ROWS = 4;
const MAX_LOAD_COUNT = 64;
const NO_SCORE = -2;

/**
 * Ranks from the database's estimates, or gives `undefined` if it has none. Those are rounded differently from
 * `scoreOf`, so the best rows are scored again here, and one is passed on only when no row to come can beat it.
 * Scores and order are thus the same as with no help from the database.
 */
export async function refineRanking(
  ranking: VectorRanking,
  filter: RowFilter,
  request: ScanRequest,
  query: Float32Array,
): Promise<RankedPages | undefined> {
  const firstCount = 2 * request.wanted + SPARE_ESTIMATES;
  const first = await ranking.estimate(filter, query, firstCount);
  if (first === undefined) return undefined;

  async function* batches(best: Estimate[]): AsyncIterable<Estimate[]> {
    yield* inBatches(best, request.wanted + SPARE_ROWS);
    if (best.length < firstCount) return;
    const seen = new Set(best.map(([id]) => id));
    const all = await ranking.estimate(filter, query, Infinity);
    if (all === undefined) throw rankingLost();
    yield* inBatches(
      all.filter(([id]) => !seen.has(id)),
      Infinity,
    );
  }
  return rescore(ranking, batches(first), request, query);
}

function* inBatches(estimates: Estimate[], wanted: number): Iterable<Estimate[]> {
  let at = 0;
  for (const count of pageCounts(wanted, MAX_LOAD_COUNT)) {
    if (at >= estimates.length) return;
    yield estimates.slice(at, at + count);
    at += count;
  }
}

async function* rescore(
  ranking: VectorRanking,
  batches: AsyncIterable<Estimate[]>,
  { conditions, wanted }: ScanRequest,
  query: Float32Array,
): RankedPages {
  // Each term of a sum of 32-bit floats adds an error of at most 2⁻²⁴ of the whole, and a cosine has three sums.
  const tolerance = (query.length + 8) * 2 ** -22;
  const isNew = onceEach();
  let held: { id: number; order: number; item: RankedItem }[] = [];
  for await (const batch of batches) {
    const rows = await ranking.load(batch.map(([id]) => id));
    for (const row of rows.sort((a, b) => a.id - b.id)) {
      if (!meetsAll(row.json, conditions) || !isNew(row)) continue;
      const item = itemOf(row);
      const score = scoreOf(item, query);
      held.push({ id: row.id, order: score ?? NO_SCORE, item: { ...item, score } });
    }
    held = held.sort((a, b) => b.order - a.order || a.id - b.id).slice(0, wanted);
    const [, lowest] = batch.at(-1) as Estimate;
    const sure = held.filter(({ order }) => lowest === null || order > lowest + tolerance);
    yield held.splice(0, sure.length).map(({ item }) => item);
  }
  yield held.map(({ item }) => item);
}

function rankingLost(): StoreError {
  return new StoreError(
    "STORAGE_UNAVAILABLE",
    "The database stopped ranking vectors during a search. Search again.",
  );
}
