import { setField } from "./plain-kinds.ts";
import { isPlainObject, kindOf } from "./value-kinds.ts";

type Container = unknown[] | Record<string, unknown> | Map<unknown, unknown> | Set<unknown>;

/** Copies the top level of a list, object literal, `Map` or `Set`. Anything else is returned as it is. */
export function shallowCopy<Value>(value: Value): Value {
  if (typeof value !== "object" || value === null) return value;
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === Array.prototype) return (value as unknown[]).slice() as Value;
  if (prototype === Map.prototype) return new Map(value as unknown as Map<unknown, unknown>) as Value;
  if (prototype === Set.prototype) return new Set(value as unknown as Set<unknown>) as Value;
  if (prototype === null) return Object.assign(Object.create(null), value);
  return isPlainObject(value) ? { ...value } : value;
}

/**
 * Copies the data in a value, so that neither side sees what the other changes later. Functions and instances
 * of other classes than `Date` are shared, as a graph with no checkpointer may hold anything. Cycles and
 * depth are no obstacle.
 */
export function copyValue<Value>(value: Value): Value {
  if (typeof value !== "object" || value === null) return value;
  const copies = new Map<unknown, unknown>();
  const unfinished: Container[] = [];
  const copyOf = (item: unknown): unknown => {
    if (typeof item !== "object" || item === null) return item;
    let copy = copies.get(item);
    if (copy !== undefined) return copy;
    copy =
      Array.isArray(item) && kindOf(item)?.tag === "irregular"
        ? Object.assign(item.slice(), item)
        : shallowCopy(item);
    if (copy !== item) unfinished.push(copy as Container);
    else if (Object.getPrototypeOf(item) === Date.prototype) copy = new Date(item as Date);
    copies.set(item, copy);
    return copy;
  };
  const root = copyOf(value);
  for (let copy = unfinished.pop(); copy !== undefined; copy = unfinished.pop()) replaceItems(copy, copyOf);
  return root as Value;
}

function replaceItems(container: Container, copyOf: (item: unknown) => unknown): void {
  if (Array.isArray(container)) {
    for (let at = 0; at < container.length; at++) {
      if (typeof container[at] === "object") container[at] = copyOf(container[at]);
    }
  } else if (container instanceof Map) {
    for (const [key, item] of container) container.set(key, copyOf(item));
  } else if (container instanceof Set) {
    const items = [...container];
    container.clear();
    for (const item of items) container.add(copyOf(item));
  } else {
    for (const key in container)
      if (typeof container[key] === "object") setField(container, key, copyOf(container[key]));
  }
}

/** Gives `target` a field that is worked out when it is first read, and is an ordinary one from then on. */
export function defineLazyField(target: object, key: string, compute: () => unknown): void {
  const settle = (value: unknown): unknown => {
    Reflect.defineProperty(target, key, { value, writable: true });
    return value;
  };
  let computed: [unknown] | undefined;
  const get = (): unknown => {
    computed ??= [compute()];
    return settle(computed[0]);
  };
  Object.defineProperty(target, key, { get, set: settle, enumerable: true, configurable: true });
}
