import { isPlainObject } from "../inspect-value.ts";
import { invalidOption } from "./argument-checks.ts";

/** Leads from a value to some of its parts. */
type Step = (value: unknown) => unknown[];

/** A parsed path, such as `parts[*].text`. With no steps it is the whole value. */
export type FieldPath = readonly Step[];

/** `[2]`, `[-1]` or `[*]`; or, after a dot, `{a,b}` or a name. */
const STEP = /\[(-?\d+|\*)\]|\.\{([^{}]+)\}|\.([^.[\]{}]+)/gy;

/** Parses the paths that the option `name` lists. */
export function parseFieldPaths(name: string, paths: unknown): FieldPath[] {
  if (!Array.isArray(paths)) throw invalidOption(name, "an array of paths", paths);
  return Array.from(paths, (path: unknown, at) => {
    const steps = typeof path === "string" ? parsePath(path) : undefined;
    if (steps !== undefined) return steps;
    throw invalidOption(`${name}[${at}]`, 'a path such as "$", "a.b", "a[0]", "a[*].b" or "{a,b}"', path);
  });
}

function parsePath(path: string): FieldPath | undefined {
  const rooted = /^\$($|\.)/.test(path) ? path.slice(1) : `.${path}`;
  const steps: Step[] = [];
  let parsed = 0;
  for (const [text, position, choices, name] of rooted.matchAll(STEP)) {
    const step = choices === undefined ? memberStep(position, name) : choiceStep(choices);
    if (step === undefined) return undefined;
    steps.push(step);
    parsed += text.length;
  }
  return parsed === rooted.length ? steps : undefined;
}

function memberStep(position: string | undefined, name: string | undefined): Step {
  if (name === "*") return (value) => (typeof value === "object" ? Object.values(value ?? {}) : []);
  if (name !== undefined) {
    // A name can also be a number, as in `parts.0`.
    const isParent = (value: unknown): value is object => isPlainObject(value) || Array.isArray(value);
    return (value) => (isParent(value) && Object.hasOwn(value, name) ? [Reflect.get(value, name)] : []);
  }
  return (value) => {
    if (!Array.isArray(value)) return [];
    return position === "*" ? value : [value.at(Number(position))];
  };
}

function choiceStep(choices: string): Step | undefined {
  const paths = choices.split(",").map((choice) => parsePath(choice.trim()));
  if (!paths.every((path) => path !== undefined)) return undefined;
  return (value) => paths.flatMap((path) => follow(value, path));
}

function follow(value: unknown, path: FieldPath): unknown[] {
  return path.reduce((parts, step) => parts.flatMap(step), [value]);
}

/** The distinct texts at the paths: a string as it is, anything else but `null` as indented JSON. */
export function textsAt(value: unknown, paths: readonly FieldPath[]): string[] {
  const parts = paths
    .flatMap((path) => follow(value, path))
    .filter((part) => part !== undefined && part !== null);
  return [...new Set(parts.map((part) => (typeof part === "string" ? part : JSON.stringify(part, null, 2))))];
}
