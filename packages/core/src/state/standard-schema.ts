import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { OptionRule } from "../errors/check-options.ts";
import { pathText } from "../errors/wording.ts";

const MOST_ISSUES = 3;

export function isStandardSchema(value: unknown): value is StandardSchemaV1 {
  return typeof (value as StandardSchemaV1 | null | undefined)?.["~standard"]?.validate === "function";
}

export const SCHEMA: OptionRule = [isStandardSchema, "a Standard Schema, such as one from Zod or Valibot"];

/**
 * Checks a value and gives what the schema makes of it, in a box, so that a value which is itself a promise
 * is not awaited. It stays synchronous if the schema is. `refuse` gets the issues in words, under `root`.
 */
export function parse(
  schema: StandardSchemaV1,
  value: unknown,
  root: string,
  refuse: (issues: string, cause: unknown) => Error,
): { readonly value: unknown } | Promise<{ readonly value: unknown }> {
  const settle = (result: StandardSchemaV1.Result<unknown>): { readonly value: unknown } => {
    if (!result.issues) return result;
    const issues = result.issues.slice(0, MOST_ISSUES).map(({ path = [], message }) => {
      const steps = path.map((step) => (typeof step === "object" ? step.key : step));
      return `${pathText(root, steps)}: ${message}`;
    });
    throw refuse(issues.join("; "), result.issues);
  };
  const result = schema["~standard"].validate(value);
  return result instanceof Promise ? result.then(settle) : settle(result);
}

/** A function that gives the schema's default, which is what it makes of `undefined`; none if it has none. */
export function defaultOf(schema: StandardSchemaV1): (() => unknown) | undefined {
  const outputOf = (result: StandardSchemaV1.Result<unknown>): unknown =>
    result.issues ? undefined : result.value;
  const initial = (): unknown => {
    // A schema that throws on `undefined`, as a hand-written check may, has no default.
    try {
      const result = schema["~standard"].validate(undefined);
      return result instanceof Promise ? result.then(outputOf, () => undefined) : outputOf(result);
    } catch {
      return undefined;
    }
  };
  return initial() === undefined ? undefined : initial;
}
