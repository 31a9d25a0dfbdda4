import { GraphError } from "./graph-error.ts";
import { describe, describeDiscreetly, quote, quoteAll, suggest } from "./wording.ts";

/** What an option accepts, besides `undefined`: a test, the words for it, and how to show what it refuses. */
export type OptionRule = readonly [
  accepts: (value: unknown) => boolean,
  expected: string,
  show?: (value: unknown) => string,
];

/** A rule for every option of `Options`, so that the compiler keeps the two in step. */
export type OptionRules<Options> = { readonly [Name in keyof Options]-?: OptionRule };

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const isTextList = (value: unknown): value is string[] =>
  Array.isArray(value) && value.every((item) => typeof item === "string");

export const ANYTHING: OptionRule = [() => true, "anything"];
export const BOOLEAN: OptionRule = [(value) => typeof value === "boolean", "true or false"];
export const TEXT: OptionRule = [(value) => typeof value === "string", "a string"];
export const TEXT_LIST: OptionRule = [isTextList, "a list of strings"];
export const FUNCTION: OptionRule = [(value) => typeof value === "function", "a function"];
export const RECORD: OptionRule = [isRecord, "an object"];
export const COUNT: OptionRule = [
  (value) => (Number.isInteger(value) || value === Infinity) && (value as number) >= 1,
  "a whole number, 1 or more",
];
/** Timers overflow above this. */
export const MILLISECONDS: OptionRule = [
  (value) => typeof value === "number" && value > 0 && value < 2 ** 31,
  "a number of milliseconds, above 0 and below 2³¹",
];

/** A stored wait, which no timer bounds. */
export const DURATION: OptionRule = [
  (value) => typeof value === "number" && value >= 0 && value <= 1e14,
  "a number of milliseconds, from 0 to 10¹⁴",
];

/** What is left of a wait. Computed from the clock, it is below 0 when the code runs again after the wait. */
export const TIME_LEFT: OptionRule = [
  (value) => typeof value === "number" && Math.abs(value) <= 1e14,
  "a number of milliseconds, up to 10¹⁴",
];

export function oneOf(...values: string[]): OptionRule {
  return [(value) => values.includes(value as string), `one of ${quoteAll(values)}`];
}

export function hasMethod(name: string, expected: string): OptionRule {
  return [(value) => typeof Object(value)[name] === "function", expected, describeDiscreetly];
}

/** The rule for an option that is itself an object of options. A mistake in those gets its own error. */
export function optionsRule<Options>(
  owner: string,
  rules: OptionRules<Options>,
  required?: string[],
): OptionRule {
  const accepts = (value: unknown): boolean => {
    if (isRecord(value)) checkOptions(owner, value, rules, required);
    return isRecord(value);
  };
  return [accepts, "an object"];
}

/** Refuses an unknown option or a value of the wrong kind. `owner` is what takes them, such as `compile()`. */
export function checkOptions(
  owner: string,
  options: unknown,
  rules: Readonly<Record<string, OptionRule>>,
  required: readonly string[] = [],
): void {
  if (!isRecord(options)) {
    throw new GraphError("INVALID_OPTION", `${owner} takes an object of options, not ${describe(options)}.`);
  }
  for (const name of Object.keys(options)) {
    if (!Object.hasOwn(rules, name)) {
      throw new GraphError(
        "INVALID_OPTION",
        `${owner} has no option ${quote(name)}. ${suggest(name, Object.keys(rules))}`,
      );
    }
    if (options[name] !== undefined) checkOption(owner, name, options[name], rules[name] as OptionRule);
  }
  for (const name of required) checkOption(owner, name, options[name], rules[name] as OptionRule);
}

function checkOption(
  owner: string,
  name: string,
  value: unknown,
  [accepts, expected, show = describe]: OptionRule,
): void {
  if (accepts(value)) return;
  throw new GraphError(
    "INVALID_OPTION",
    `The option ${quote(name)} of ${owner} must be ${expected}, not ${show(value)}.`,
  );
}
