import type { ValueKind } from "./plain-kinds.ts";

type ClassKind = readonly [type: { readonly prototype: unknown }, kind: ValueKind];

function kind<Value>(
  type: { readonly prototype: Value; readonly name: string },
  split: (value: Value) => readonly unknown[],
  join: (items: unknown[]) => Value,
  keyed = false,
): ClassKind {
  return [type, { tag: type.name, keyed, split, join }];
}

function toBase64({ buffer, byteOffset, byteLength }: ArrayBufferView): [string] {
  const bytes = new Uint8Array(buffer, byteOffset, byteLength);
  let binary = "";
  // In slices, as a call takes only so many arguments.
  for (let at = 0; at < byteLength; at += 8192) {
    binary += Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + 8192));
  }
  return [btoa(binary)];
}

function fromBase64([text]: unknown[]): ArrayBuffer {
  const binary = atob(text as string);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes.buffer;
}

/** An error is its own properties, hidden ones such as `stack` and `cause` included. */
function errorKind(type: { readonly prototype: Error; readonly name: string }): ClassKind {
  return kind(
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
    kind(
      Date,
      (date) => [date.getTime()],
      ([time]) => new Date(time as number),
    ),
    kind<Map<unknown, unknown>>(Map, splitMap, (items) => new Map(pairs(items)), true),
    kind<Set<unknown>>(
      Set,
      (set) => [...set],
      (items) => new Set(items),
    ),
    kind(
      RegExp,
      ({ source, flags, lastIndex }) => [source, flags, lastIndex],
      ([source, flags, lastIndex]) =>
        Object.assign(new RegExp(source as string, flags as string), { lastIndex }),
    ),
    kind(
      URL,
      (url) => [url.href],
      ([href]) => new URL(href as string),
    ),
    kind(
      URLSearchParams,
      (query) => [String(query)],
      ([query]) => new URLSearchParams(query as string),
    ),
    kind(ArrayBuffer, (buffer) => toBase64(new Uint8Array(buffer)), fromBase64),
    ...views.map((View) => kind<ArrayBufferView>(View, toBase64, (items) => new View(fromBase64(items)))),
    ...(NodeBuffer
      ? [kind<Buffer>(NodeBuffer, toBase64, (items) => NodeBuffer.from(fromBase64(items)))]
      : []),
    ...errors.map(errorKind),
  ];
}
