import { inspect } from "node:util";
import { Encoder, pathText } from "@perdure/core/extend";

const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/gi;

/** An object's fields by name, or a list's items by index. */
class Branch {
  readonly type: string;
  readonly parts: Map<string | number, unknown>;

  constructor(type: string, parts: Iterable<readonly [string | number, unknown]>) {
    this.type = type;
    this.parts = new Map(parts);
  }
}

/**
 * A copy of a value for comparing. Keys and message ids are UUIDs that differ from run to run by design, so each UUID is
 * replaced by its number in order of appearance: it is where one recurs that must be the same.
 */
export function toComparable(root: unknown): unknown {
  const numbers = new Map<string, string>();
  const rename = (text: string): string =>
    text.replace(UUID, (id) => {
      if (!numbers.has(id)) numbers.set(id, `<UUID ${numbers.size + 1}>`);
      return numbers.get(id) as string;
    });
  const fields = (type: string, object: object): Branch => {
    const entries = Object.entries(object).map(([key, value]) => [rename(key), value] as const);
    entries.sort(([a], [b]) => (a < b ? -1 : 1));
    return new Branch(
      type,
      entries.map(([key, value]) => [key, copy(value)]),
    );
  };
  const copy = (value: unknown): unknown => {
    if (typeof value === "string") return rename(value);
    if (typeof value !== "object" || value === null) return value;
    const type: string = Object.getPrototypeOf(value)?.constructor?.name ?? "Object";
    // Not its stack, which depends on who called.
    if (value instanceof Error)
      return fields("Error", { ...value, name: value.name, message: value.message });
    if (Array.isArray(value) || value instanceof Map || value instanceof Set)
      return new Branch(type, [...value].map(copy).entries());
    if (type === "Object") return fields(type, value);
    if (value instanceof Date) return new Branch(type, [["time", value.toJSON()]]);
    // As it would be stored, since a class may keep its contents private.
    return new Branch(type, [
      ["stored", copy(new Encoder().encodeWhole(value, "compare()", "result", undefined))],
    ]);
  };
  return copy(root);
}

const ABSENT = Symbol("absent");

function show(value: unknown): string {
  if (value === ABSENT) return "absent";
  if (value instanceof Branch) return `${value.type}(${value.parts.size})`;
  return typeof value === "string"
    ? JSON.stringify(value.length > 200 ? `${value.slice(0, 200)}…` : value)
    : inspect(value);
}

/** Says where two results of `toComparable` differ, one path at a time: `state.total is 2, not 1`. */
export function* differences(
  actual: unknown,
  expected: unknown,
  path: (string | number)[] = [],
): Generator<string> {
  if (actual instanceof Branch && expected instanceof Branch && actual.type === expected.type) {
    const part = ({ parts }: Branch, key: string | number): unknown =>
      parts.has(key) ? parts.get(key) : ABSENT;
    for (const key of new Set([...expected.parts.keys(), ...actual.parts.keys()]))
      yield* differences(part(actual, key), part(expected, key), [...path, key]);
  } else if (!Object.is(actual, expected))
    yield `${pathText("", path).replace(/^\./, "") || "the value"} is ${show(actual)}, not ${show(expected)}`;
}
