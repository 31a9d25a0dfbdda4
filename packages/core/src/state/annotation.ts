import { checkOptions, FUNCTION, isRecord } from "../errors/check-options.ts";
import { GraphError } from "../errors/graph-error.ts";
import { describe, quote } from "../errors/wording.ts";
import { Channel, type ChannelRules, type Reducer, StateDefinition } from "./channel.ts";
import type { OverwriteValue } from "./overwrite.ts";

type AnyChannel = Channel<unknown, unknown>;
type ChannelOf<Field> = Field extends () => infer Made ? Made : Field;

/** Keys, each declared as `Annotation<T>` or `Annotation<T>(options)`. */
export type AnnotationSpec = { readonly [key: string]: AnyChannel | (() => AnyChannel) };

/** The state that a spec declares. */
export type StateType<Spec> = {
  -readonly [Key in keyof Spec]: ChannelOf<Spec[Key]> extends Channel<infer Value, unknown> ? Value : never;
};

/** The update that a spec accepts. */
export type UpdateType<Spec> = {
  -readonly [Key in keyof Spec]?: ChannelOf<Spec[Key]> extends Channel<unknown, infer Update>
    ? Update
    : never;
};

/** A state definition made of annotations. Spread its `spec` into another to extend it. */
export class AnnotationRoot<Spec extends AnnotationSpec> extends StateDefinition<
  StateType<Spec>,
  UpdateType<Spec>
> {
  readonly spec: Spec;

  constructor(spec: Spec) {
    if (!isRecord(spec)) {
      throw new GraphError(
        "INVALID_GRAPH",
        `Annotation.Root() takes an object of keys, not ${describe(spec)}.`,
      );
    }
    super(new Map(Object.entries(spec).map(([key, field]) => [key, rulesOf(key, field)])));
    this.spec = spec;
  }
}

export function isAnnotation(field: unknown): boolean {
  return field === Annotation || field instanceof Channel;
}

function rulesOf(key: string, field: unknown): ChannelRules {
  const channel: unknown = typeof field === "function" ? field() : field;
  if (channel instanceof Channel) return channel.rules;
  throw new GraphError(
    "INVALID_GRAPH",
    `The state key ${quote(key)} is declared as ${describe(field)}. Declare it as Annotation<T>, or use ` +
      "new StateSchema() for schemas.",
    { key },
  );
}

/** Declares state keys by their types alone, with nothing checked at run time. */
export interface AnnotationFunction {
  /** A key whose writes are folded by a reducer. With no default, the first write becomes the value. */
  <Value, Update = Value>(options: {
    readonly reducer: Reducer<Value, Update>;
    readonly default?: () => Value;
  }): Channel<Value, Update | OverwriteValue<Value>>;
  /** A key that keeps the last value written, and starts with a default. */
  <Value>(options: { readonly default: () => Value }): Channel<Value>;
  /** A key that keeps the last value written. */
  <Value>(): Channel<Value>;
  /** Gathers keys into a state definition. */
  Root<Spec extends AnnotationSpec>(spec: Spec): AnnotationRoot<Spec>;
}

/**
 * Declares a state key.
 *
 * @example
 * const State = Annotation.Root({
 *   topic: Annotation<string>,
 *   notes: Annotation<string[]>({ reducer: (notes, more) => notes.concat(more), default: () => [] }),
 * });
 */
export const Annotation = Object.assign(
  (options: { reducer?: Reducer<unknown>; default?: () => unknown } = {}): Channel => {
    checkOptions("Annotation()", options, { reducer: FUNCTION, default: FUNCTION });
    return new Channel({ reducer: options.reducer, initial: options.default });
  },
  { Root: (spec: AnnotationSpec): AnnotationRoot<AnnotationSpec> => new AnnotationRoot(spec) },
) as AnnotationFunction;
