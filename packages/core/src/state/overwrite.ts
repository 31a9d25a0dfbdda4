import { isPlainObject } from "../values/value-kinds.ts";

/** `Overwrite` as plain data, for an update that arrives as JSON. */
export interface OverwriteValue<Value> {
  readonly __overwrite__: Value;
}

/**
 * Sets a key to a value, bypassing its reducer and beating the step's other writes to it.
 *
 * @example
 * return { messages: new Overwrite([]) };
 */
export class Overwrite<Value = unknown> implements OverwriteValue<Value> {
  readonly __overwrite__: Value;

  constructor(value: Value) {
    this.__overwrite__ = value;
  }

  get value(): Value {
    return this.__overwrite__;
  }
}

/** The plain forms count only where there is a reducer to bypass; anywhere else they are the user's data. */
export function asOverwrite(value: unknown, hasReducer: boolean): Overwrite | undefined {
  if (value instanceof Overwrite) return value;
  if (!hasReducer || Array.isArray(value) || !isPlainObject(value)) return undefined;
  if ("__overwrite__" in value && Object.keys(value).length === 1) return new Overwrite(value.__overwrite__);
  const typed = value.type === "__overwrite__" && "value" in value && Object.keys(value).length === 2;
  return typed ? new Overwrite(value.value) : undefined;
}
