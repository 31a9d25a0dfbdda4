import { builtInKinds, type ClassKind } from "./built-in-kinds.ts";
import {
  BARE_OBJECT,
  BIGINT,
  IRREGULAR_LIST,
  LIST,
  OBJECT,
  ODD_NUMBER,
  UNDEFINED,
  type ValueKind,
} from "./plain-kinds.ts";

const byPrototype = new Map<object | null, ValueKind>([
  [Object.prototype, OBJECT],
  [null, BARE_OBJECT],
]);
const byTag = new Map<string, ValueKind>(
  [LIST, OBJECT, BARE_OBJECT, IRREGULAR_LIST, UNDEFINED, BIGINT, ODD_NUMBER].map((kind) => [kind.tag, kind]),
);
addKinds(builtInKinds());

/** Makes the direct instances of a class storable. Subclasses need a kind of their own. */
export function addKinds(kinds: readonly ClassKind[]): void {
  for (const [{ prototype }, kind] of kinds) {
    byPrototype.set(prototype as object, kind);
    byTag.set(kind.tag, kind);
  }
}

export function kindOfTag(tag: string): ValueKind | undefined {
  return byTag.get(tag);
}

/** Whether this is an object literal, of this realm or of another, such as a test runner's sandbox. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: object | null = Object.getPrototypeOf(value);
  if (prototype === Object.prototype || prototype === null) return true;
  return Object.getPrototypeOf(prototype) === null && prototype.constructor?.name === "Object";
}

/** The kind of a value that JSON cannot hold as a primitive; `undefined` if it cannot be stored. */
export function kindOf(value: unknown): ValueKind | undefined {
  if (value === undefined) return UNDEFINED;
  if (typeof value === "bigint") return BIGINT;
  if (typeof value === "number") return ODD_NUMBER;
  if (typeof value !== "object" || value === null) return undefined;
  const prototype: object | null = Object.getPrototypeOf(value);
  // Every realm's Array.prototype is itself an array, and no subclass's prototype is.
  if (Array.isArray(prototype) && Array.isArray(value)) {
    return isRegular(value) ? LIST : IRREGULAR_LIST;
  }
  return byPrototype.get(prototype) ?? (isPlainObject(value) ? OBJECT : undefined);
}

/** Whether JSON holds the value exactly as it is. */
export function isJsonPrimitive(value: unknown): value is string | number | boolean | null {
  if (typeof value === "number") return Number.isFinite(value) && !Object.is(value, -0);
  return typeof value === "string" || typeof value === "boolean" || value === null;
}

/** The way from a container to its item number `at`, as a message shows it. */
export function stepTo(kind: ValueKind, items: readonly unknown[], at: number): string | number {
  if (!kind.keyed) return at;
  const key = items[at - (at % 2)];
  return typeof key === "string" || typeof key === "number" ? key : at >> 1;
}

/** Whether a list has neither holes nor named properties. */
export function isRegular(list: unknown[]): boolean {
  return Object.values(list).length === list.length;
}
