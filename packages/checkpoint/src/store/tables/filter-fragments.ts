import type { Json } from "../../thread-header.ts";
import type { FieldCondition } from "../filter.ts";
import { MAX_FRAGMENT_LISTS } from "./store-tables.ts";

/** Past this, searching each row for every fragment costs more than parsing it. */
const MAX_FRAGMENTS = 256;

/** Keeps a search for a fragment quick whatever the text, and never splits a surrogate pair. */
const FRAGMENT_HEAD = /^.{0,128}/su;

/**
 * Lists of texts, such that the JSON of an item that meets the conditions holds one of each list. This is safe
 * because `exactJson` spells each name and primitive in one way. A database thus narrows a filter by a search
 * for text, and its own ideas of JSON, numbers and Unicode play no part.
 */
export function filterFragments(conditions: readonly FieldCondition[]): string[][] {
  const lists: string[][] = [];
  let room = MAX_FRAGMENTS;
  // Equality goes first, as it leaves out more.
  for (const condition of conditions.toSorted((a, b) => Number("bound" in a) - Number("bound" in b))) {
    const list = fragmentsOf(condition);
    if (list === undefined || list.length > room) continue;
    room -= list.length;
    lists.push(list.map((fragment) => FRAGMENT_HEAD.exec(fragment)?.[0] ?? ""));
  }
  return lists.slice(0, MAX_FRAGMENT_LISTS);
}

function fragmentsOf(condition: FieldCondition): string[] | undefined {
  const name = `${JSON.stringify(condition.field)}:`;
  if ("bound" in condition) return [name];
  if (condition.operator === "$nin") return undefined;
  return [...condition.values].flatMap((text) => spellings(name, JSON.parse(text), [",", "}"]));
}

/** Texts of which one appears wherever `value` is written between `before` and one of `after`. */
function spellings(before: string, value: Json, after: readonly string[]): string[] {
  if (typeof value === "number") {
    // Filters take -0 for 0. Without what follows it, 1 would let 10 through.
    const digits = value === 0 ? ["0", "-0"] : [JSON.stringify(value)];
    return digits.flatMap((text) => after.map((end) => before + text + end));
  }
  if (typeof value !== "object" || value === null) return [before + JSON.stringify(value)];
  // An object's members may come in any order, so only one is looked for: the longest, as the likeliest to be rare.
  const members = Object.entries(value).map(([key, member]) =>
    Array.isArray(value)
      ? spellings("", member, [",", "]"])
      : spellings(`${JSON.stringify(key)}:`, member, [",", "}"]),
  );
  if (members.length === 0) return [before + JSON.stringify(value)];
  return members.reduce((best, next) =>
    (next[0] as string).length > (best[0] as string).length ? next : best,
  );
}
