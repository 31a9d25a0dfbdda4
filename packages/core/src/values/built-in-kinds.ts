import { decodeBase64, encodeBase64 } from "./base64.ts";
import type { ValueKind } from "./plain-kinds.ts";

export type ClassKind = readonly [type: { readonly prototype: unknown }, kind: ValueKind];

export function classKind<Value>(
  type: { readonly prototype: Value; readonly name: string },
  split: (value: Value) => readonly unknown[],
  join: (items: unknown[]) => Value,
  keyed = false,
): ClassKind {
  return [type, { tag: type.name, keyed, split, join }];
}

type Bytes = ArrayBuffer | ArrayBufferView;

function bytesOf(value: Bytes): Uint8Array {
  return ArrayBuffer.isView(value)
    ? new Uint8Array(value.buffer, value.byteOffset, value.byteLength)
    : new Uint8Array(value);
}

/** The bytes that were last encoded or decoded for a value, as comparing is far quicker than encoding again. */
const encoded = new WeakMap<Bytes, readonly [copy: Uint8Array, base64: string]>();

function toBase64(value: Bytes): [string] {
  const bytes = bytesOf(value);
  const [known, text = ""] = encoded.get(value) ?? [];
  let same = 0;
  if (known?.length === bytes.length) while (same < bytes.length && known[same] === bytes[same]) same++;
  if (known?.length === same && same === bytes.length) return [text];
  const base64 = encodeBase64(bytes);
  encoded.set(value, [bytes.slice(), base64]);
  return [base64];
}

function bytesKind(
  type: { readonly prototype: Bytes; readonly name: string },
  wrap: (buffer: ArrayBuffer) => Bytes,
): ClassKind {
  return classKind(type, toBase64, ([text]) => {
    const bytes = decodeBase64(text as string);
    const value = wrap(bytes.buffer);
    encoded.set(value, [bytes.slice(), text as string]);
    return value;
  });
}

/** An error is its own properties, hidden ones such as `stack` and `cause` included. */
export function errorKind(type: { readonly prototype: Error; readonly name: string }): ClassKind {
  return classKind(
    type,
    (error) =>
      Object.getOwnPropertyNames(error).flatMap((key) => [
        key,
        [Reflect.get(error, key), Object.prototype.propertyIsEnumerable.call(error, key)],
      ]),
    (items) => {
      const error: Error = Object.setPrototypeOf(new Error(), type.prototype);
      Reflect.deleteProperty(error, "stack");
      for (const [key, [value, enumerable]] of pairs<string, [unknown, boolean]>(items)) {
        Object.defineProperty(error, key, { value, enumerable, writable: true, configurable: true });
      }
      return error;
    },
    true,
  );
}

function* pairs<Key, Value>(items: unknown[]): Generator<[Key, Value]> {
  for (let at = 0; at < items.length; at += 2) yield [items[at] as Key, items[at + 1] as Value];
}

function splitMap(map: Map<unknown, unknown>): unknown[] {
  const items: unknown[] = [];
  for (const [key, value] of map) items.push(key, value);
  return items;
}

/** The classes of the language and the platform that are stored with no registration. */
export function builtInKinds(): ClassKind[] {
  const views: (new (buffer: ArrayBuffer) => ArrayBufferView)[] = [
    Int8Array,
    Uint8Array,
    Uint8ClampedArray,
    Int16Array,
    Uint16Array,
    Int32Array,
    Uint32Array,
    Float32Array,
    Float64Array,
    BigInt64Array,
    BigUint64Array,
    DataView,
  ];
  const errors = [
    Error,
    TypeError,
    RangeError,
    SyntaxError,
    ReferenceError,
    EvalError,
    URIError,
    AggregateError,
  ];
  const NodeBuffer: BufferConstructor | undefined = globalThis.Buffer;
  return [
    classKind(
      Date,
      (date) => [date.getTime()],
      ([time]) => new Date(time as number),
    ),
    classKind<Map<unknown, unknown>>(Map, splitMap, (items) => new Map(pairs(items)), true),
    classKind<Set<unknown>>(
      Set,
      (set) => [...set],
      (items) => new Set(items),
    ),
    classKind(
      RegExp,
      ({ source, flags, lastIndex }) => [source, flags, lastIndex],
      ([source, flags, lastIndex]) =>
        Object.assign(new RegExp(source as string, flags as string), { lastIndex }),
    ),
    classKind(
      URL,
      (url) => [url.href],
      ([href]) => new URL(href as string),
    ),
    classKind(
      URLSearchParams,
      (query) => [String(query)],
      ([query]) => new URLSearchParams(query as string),
    ),
    bytesKind(ArrayBuffer, (buffer) => buffer),
    ...views.map((View) => bytesKind(View, (buffer) => new View(buffer))),
    ...(NodeBuffer ? [bytesKind(NodeBuffer, (buffer) => NodeBuffer.from(buffer))] : []),
    ...errors.map(errorKind),
  ];
}
