import { describe, isPlainObject } from "../inspect-value.ts";
import { MAX_ID_LENGTH, MAX_NAMESPACE_DEPTH } from "../limits.ts";
import type { ItemAddress, Namespace } from "./operations.ts";
import { refusal, StoreError } from "./store-error.ts";

const MINUTE = 60_000;
/** About 190 years, which every database can add to today's date. */
const MAX_TTL_MINUTES = 100_000_000;

/** Throws `INVALID_OPTION` unless `options` is an object with no keys but `names`. `owner` is what takes it. */
export function checkOptionNames(owner: string, options: unknown, names: readonly string[]): void {
  if (!isPlainObject(options))
    throw refusal("INVALID_OPTION", `The options of ${owner}`, "an object", options);
  const unknown = Object.keys(options).find((name) => !names.includes(name));
  if (unknown === undefined) return;
  throw new StoreError(
    "INVALID_OPTION",
    `${describe(unknown)} is not an option of ${owner}. Use one of: ${names.join(", ")}.`,
  );
}

/** The error for an option whose value is of the wrong kind. */
export function invalidOption(name: string, expected: string, value: unknown): StoreError {
  return refusal("INVALID_OPTION", `The option "${name}"`, expected, value);
}

/** Returns an option that is a whole number from `least` up, or `Infinity`. Throws `INVALID_OPTION` otherwise. */
export function readCount(name: string, value: number, least: number): number {
  if ((Number.isSafeInteger(value) || value === Infinity) && value >= least) return value;
  throw invalidOption(name, `a whole number, ${least} or more`, value);
}

export function readFlag(name: string, value: unknown, fallback: boolean): boolean {
  if (value === undefined || typeof value === "boolean") return value ?? fallback;
  throw invalidOption(name, "true or false", value);
}

/** Turns a lifetime in minutes into whole milliseconds. */
export function readTtl(name: string, minutes: unknown, fallback: number | null): number | null {
  if (minutes === undefined) return fallback;
  if (minutes === null) return null;
  if (typeof minutes === "number" && minutes > 0 && minutes <= MAX_TTL_MINUTES) {
    return Math.max(1, Math.round(minutes * MINUTE));
  }
  throw invalidOption(name, `minutes, above 0 and at most ${MAX_TTL_MINUTES}, or null for never`, minutes);
}

/** Checks and copies a namespace, or with `least` 0 a part of one. */
export function readNamespace(namespace: unknown, least: 0 | 1): Namespace {
  if (!Array.isArray(namespace) || namespace.length < least || namespace.length > MAX_NAMESPACE_DEPTH) {
    const expected = `an array of ${least} to ${MAX_NAMESPACE_DEPTH} labels`;
    throw refusal("INVALID_NAMESPACE", "A namespace", expected, namespace);
  }
  return Array.from(namespace, (label: unknown, at) => {
    if (typeof label === "string" && label !== "" && label.length <= MAX_ID_LENGTH) return label;
    const expected = `a string of 1 to ${MAX_ID_LENGTH} characters`;
    throw refusal("INVALID_NAMESPACE", `The label namespace[${at}]`, expected, label);
  });
}

export function readAddress({ namespace, key }: ItemAddress): ItemAddress {
  const address = { namespace: readNamespace(namespace, 1), key };
  if (typeof key === "string" && key.length <= MAX_ID_LENGTH) return address;
  throw refusal("INVALID_KEY", "An item's key", `a string of at most ${MAX_ID_LENGTH} characters`, key);
}
