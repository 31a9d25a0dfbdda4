import { canonicalJson } from "../adapter/metadata.ts";
import { describe, isPlainObject } from "../inspect-value.ts";
import type { Json } from "../thread-header.ts";
import { exactJson } from "./exact-json.ts";
import { refusal, StoreError } from "./store-error.ts";

/** One test of a top-level field. Equality is `$in` with one value, and `$ne` is `$nin` with one. */
export type FieldCondition =
  /** `values` are in the form of `canonicalJson`. A missing field fails `$in` and passes `$nin`. */
  | { readonly field: string; readonly operator: "$in" | "$nin"; readonly values: ReadonlySet<string> }
  /** Only a field of the bound's type can pass. Strings compare by UTF-16 code unit. */
  | { readonly field: string; readonly operator: RangeOperator; readonly bound: number | string };

type RangeOperator = keyof typeof RANGES;

const RANGES = {
  $gt: (value: number | string, bound: number | string): boolean => value > bound,
  $gte: (value: number | string, bound: number | string): boolean => value >= bound,
  $lt: (value: number | string, bound: number | string): boolean => value < bound,
  $lte: (value: number | string, bound: number | string): boolean => value <= bound,
};

const isOperatorName = (key: string): boolean => /^\$[a-z]+$/i.test(key);

/** Checks a filter, and turns it into conditions that must all hold. */
export function parseFilter(filter: unknown): FieldCondition[] {
  if (filter === undefined) return [];
  if (!isPlainObject(filter)) throw refusal("INVALID_FILTER", "A filter", "an object", filter);
  const context = (): string => "Cannot search";
  const fields: Record<string, Json> = JSON.parse(
    exactJson(filter, { context, root: "filter", code: "INVALID_FILTER" }),
  );
  return Object.entries(fields).flatMap(([field, test]) => parseField(field, test));
}

function parseField(field: string, test: Json): FieldCondition[] {
  if (isOperatorName(field)) {
    throw invalidFilter(field, "names an operator, not a field. Write { field: { $in: [1, 2] } }.");
  }
  if (isPlainObject(test) && Object.keys(test).some(isOperatorName)) {
    return Object.entries(test).map(([operator, operand]) => parseOperator(field, operator, operand));
  }
  if (holdsOperator(test)) {
    throw invalidFilter(
      field,
      "has a nested operator. Filter by top-level fields, or use $eq to match it as data.",
    );
  }
  return [parseOperator(field, "$eq", test)];
}

function holdsOperator(test: Json): boolean {
  if (typeof test !== "object" || test === null) return false;
  return Object.entries(test).some(([key, part]) => isOperatorName(key) || holdsOperator(part));
}

function parseOperator(field: string, operator: string, operand: Json): FieldCondition {
  switch (operator) {
    case "$eq":
    case "$ne":
      return parseOperator(field, operator === "$eq" ? "$in" : "$nin", [operand]);
    case "$in":
    case "$nin":
      if (Array.isArray(operand)) return { field, operator, values: new Set(operand.map(canonicalJson)) };
      throw invalidFilter(field, `needs an array for ${operator}, not ${describe(operand)}.`);
    case "$gt":
    case "$gte":
    case "$lt":
    case "$lte":
      if (typeof operand === "number" || typeof operand === "string")
        return { field, operator, bound: operand };
      throw invalidFilter(field, `needs a number or a string for ${operator}, not ${describe(operand)}.`);
    default:
      throw invalidFilter(
        field,
        `has the unknown operator ${describe(operator)}. Use one of: $eq, $ne, $gt, $gte, $lt, $lte, $in, $nin.`,
      );
  }
}

function invalidFilter(field: string, problem: string): StoreError {
  return new StoreError("INVALID_FILTER", `Cannot search: filter[${JSON.stringify(field)}] ${problem}`);
}

/** Whether a stored value meets every condition. */
export function meetsAll(json: string, conditions: readonly FieldCondition[]): boolean {
  if (conditions.length === 0) return true;
  const fields: Record<string, Json> = JSON.parse(json);
  return conditions.every((condition) =>
    meets(Object.hasOwn(fields, condition.field) ? fields[condition.field] : undefined, condition),
  );
}

function meets(value: Json | undefined, condition: FieldCondition): boolean {
  if ("values" in condition) {
    const listed = value !== undefined && condition.values.has(canonicalJson(value));
    return listed === (condition.operator === "$in");
  }
  const { operator, bound } = condition;
  return typeof value === typeof bound && RANGES[operator](value as typeof bound, bound);
}
