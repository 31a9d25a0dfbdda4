import type { StandardSchemaV1 } from "@standard-schema/spec";

/** Folds one write into a key's value. It may change `current`, and return it. */
export type Reducer<Value, Update = Value> = (current: Value, update: Update) => Value;

/** What a key does with the values that are written to it. */
export interface ChannelRules {
  readonly reducer?: Reducer<unknown> | undefined;
  /** Gives the key's first value, or `undefined` if it has none. */
  readonly initial?: (() => unknown) | undefined;
  /** Checks and parses a whole value. */
  readonly valueSchema?: StandardSchemaV1 | undefined;
  /** Checks and parses what is written. */
  readonly updateSchema?: StandardSchemaV1 | undefined;
  /** The value lives for one call, and is never stored. */
  readonly untracked?: boolean | undefined;
  /** Several writes in a step are allowed with no reducer, and the last one wins. */
  readonly lastWins?: boolean | undefined;
}

/** One key of a state definition. */
export class Channel<Value = unknown, Update = Value> {
  /** For `typeof` only: the type of the key's value. */
  declare readonly ValueType: Value;
  /** For `typeof` only: the type of what may be written to the key. */
  declare readonly UpdateType: Update;
  readonly rules: ChannelRules;

  constructor(rules: ChannelRules) {
    this.rules = rules;
  }
}

/** The keys of a graph's state, input or output. Made by `Annotation.Root` or `new StateSchema`. */
export class StateDefinition<State = unknown, Update = unknown> {
  /** For `typeof` only: the state that a node receives. */
  declare readonly State: State;
  /** For `typeof` only: the update that a node may return. */
  declare readonly Update: Update;
  /** For `typeof` only: a node over this state. */
  declare readonly Node: { node(state: State): Update | Promise<Update> }["node"];
  readonly channels: ReadonlyMap<string, ChannelRules>;

  constructor(channels: ReadonlyMap<string, ChannelRules>) {
    this.channels = channels;
  }
}
