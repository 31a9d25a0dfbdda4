/** How one type of value is taken apart into items, and built from them again. */
export interface ValueKind<Value = unknown> {
  readonly tag: string;
  /** Whether the items are keys and values in turn. */
  readonly keyed?: boolean;
  split(value: Value): readonly unknown[];
  join(items: unknown[]): Value;
}

type Fields = Record<string, unknown>;

/** Assigns a key of the user's, which may be `__proto__`. */
export function setField(target: Fields, key: string, value: unknown): void {
  if (key !== "__proto__") target[key] = value;
  else Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
}

function splitFields(value: Fields): unknown[] {
  const items: unknown[] = [];
  for (const key of Object.keys(value)) items.push(key, value[key]);
  return items;
}

function joinFields<Target extends object>(target: Target, items: unknown[]): Target {
  for (let at = 0; at < items.length; at += 2) setField(target as Fields, items[at] as string, items[at + 1]);
  return target;
}

export const LIST: ValueKind<unknown[]> = { tag: "a", split: (list) => list, join: (items) => items };

export const OBJECT: ValueKind<Fields> = {
  tag: "o",
  keyed: true,
  split: splitFields,
  join: (items) => joinFields({}, items),
};

export const BARE_OBJECT: ValueKind<Fields> = {
  ...OBJECT,
  tag: "bare",
  join: (items) => joinFields(Object.create(null), items),
};

/** An array with holes or with named properties, such as a regular expression's match. */
export const IRREGULAR_LIST: ValueKind<Fields> = {
  tag: "irregular",
  keyed: true,
  split: (list) => ["length", list.length, ...splitFields(list)],
  join: (items) => joinFields([] as unknown as Fields, items),
};

export const UNDEFINED: ValueKind<undefined> = { tag: "undefined", split: () => [], join: () => undefined };

export const BIGINT: ValueKind<bigint> = {
  tag: "bigint",
  split: (value) => [String(value)],
  join: ([digits]) => BigInt(digits as string),
};

/** The numbers that JSON lacks: `NaN`, the infinities and `-0`. */
export const ODD_NUMBER: ValueKind<number> = {
  tag: "number",
  split: (value) => [value === 0 ? "-0" : String(value)],
  join: ([text]) => Number(text),
};
