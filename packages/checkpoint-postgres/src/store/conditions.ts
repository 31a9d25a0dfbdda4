import { MAX_FRAGMENT_LISTS, type RowFilter } from "@perdure/checkpoint";

/** Holds for an item `i` that has not expired by `now`. In this form it cannot lure a plan to the expiry index. */
export function live(now: string): string {
  return `(i.expires_at <= ${now}) IS NOT TRUE`;
}

/** The parameters that a `RowFilter` fills. A function takes them first, so that they are `$1` and up. */
export const FILTER_PARAMETERS: readonly string[] = ["text", ...Array(MAX_FRAGMENT_LISTS).fill("text[]")];

/** The values for `FILTER_PARAMETERS`. */
export function filterValues({ scope, fragments }: RowFilter): unknown[] {
  const pattern = (fragment: string): string => `%${fragment.replace(/[\\%_]/g, "\\$&")}%`;
  return [
    scope,
    ...Array.from({ length: MAX_FRAGMENT_LISTS }, (_, at) => fragments[at]?.map(pattern) ?? null),
  ];
}

/** The live items `i` that pass the filter, with their scope's rows `s`. OFFSET 0 fixes the order of the join. */
export function filteredItems(schema: string, now: string): string {
  const lists = Array.from({ length: MAX_FRAGMENT_LISTS }, (_, at) => `$${at + 2}`);
  return `FROM ${schema}.perdure_store_scopes s, LATERAL (
    SELECT * FROM ${schema}.perdure_store_items i WHERE i.id = s.item AND ${live(now)}
      ${lists.map((list) => `AND (${list} IS NULL OR i.value LIKE ANY (${list}))`).join("\n      ")}
    OFFSET 0
  ) i WHERE s.scope = $1`;
}
