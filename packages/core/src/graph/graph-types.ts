import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Runtime } from "../engine/runtime.ts";
import type { AnnotationSpec, StateType, UpdateType } from "../state/annotation.ts";
import type { StateDefinition } from "../state/channel.ts";
import type { Command, CommandFor } from "./command.ts";

import type { END, INTERRUPT } from "./constants.ts";
import type { Send } from "./send.ts";

/** `Annotation.Root(...)`, a `StateSchema`, or a bare object of annotations. */
export type StateDefinitionInit =
  | { readonly State: unknown; readonly Update: unknown; readonly channels: StateDefinition["channels"] }
  | AnnotationSpec;

/** A Standard Schema, which is checked on each call, or a state definition, which gives the type alone. */
export type ContextSchemaInit = StandardSchemaV1 | StateDefinitionInit;

/** The state that a definition declares. */
export type StateOf<Definition> = Definition extends {
  readonly channels: StateDefinition["channels"];
  readonly State: infer State;
}
  ? State
  : StateType<Definition>;

/** The update that a definition accepts. */
export type UpdateOf<Definition> = Definition extends {
  readonly channels: StateDefinition["channels"];
  readonly Update: infer Update;
}
  ? Update
  : UpdateType<Definition>;

/** The context as nodes see it. */
export type ContextOf<Schema> = Schema extends StandardSchemaV1
  ? StandardSchemaV1.InferOutput<Schema>
  : Schema extends StateDefinitionInit
    ? StateOf<Schema>
    : unknown;

/** The context as callers give it. */
export type ContextInputOf<Schema> = Schema extends StandardSchemaV1
  ? StandardSchemaV1.InferInput<Schema>
  : ContextOf<Schema>;

type Awaitable<Value> = Value | PromiseLike<Value>;

/** What a node may return. */
export type NodeResult<Update> =
  | Update
  | CommandFor<Update>
  | readonly (Update | CommandFor<Update>)[]
  | null
  | undefined
  // biome-ignore lint/suspicious/noConfusingVoidType: a node may be a function that returns nothing
  | void;

/** A node, for declaring one apart from its graph: `const triage: GraphNode<typeof State> = (state) => ...`. */
export type GraphNode<Definition extends StateDefinitionInit, Context = unknown> = (
  state: StateOf<Definition>,
  runtime: Runtime<Context>,
) => Awaitable<NodeResult<UpdateOf<Definition>>>;

/** What a router may return, given the names that it may use. */
export type Route<Name> = Awaitable<Name | Send<Name & string> | readonly (Name | Send<Name & string>)[]>;

/** A router, for declaring one apart from its graph. */
export type ConditionalEdgeRouter<
  Definition extends StateDefinitionInit,
  Context = unknown,
  Node extends string = string,
> = (state: StateOf<Definition>, runtime: Runtime<Context>) => Route<Node | typeof END>;

/**
 * `Given` if it may name a node, and otherwise the names that it should have been. A name is checked if it is
 * a literal and the graph's type knows some nodes: one that is built statement by statement knows none.
 */
export type NodeName<Given, Known> = Given extends Known
  ? Given
  : [Exclude<Known, `__${string}__`>] extends [never]
    ? Given
    : Record<never, never> extends Record<Given & string, true>
      ? Given
      : Known;

type KeysOf<Result> =
  Result extends Command<unknown, infer Update>
    ? KeysOf<Update>
    : Result extends readonly (infer Part)[]
      ? Part extends readonly unknown[]
        ? never
        : KeysOf<Part>
      : Result extends object
        ? // A subgraph's whole output may be returned, and only the shared keys cross.
          typeof INTERRUPT extends keyof Result
          ? never
          : keyof Result
        : never;

/** Refuses a result with a key that `Update` lacks, which TypeScript alone lets a callback return. */
export type OnlyKeysOf<Update, Result> = [Exclude<KeysOf<Awaited<Result>>, keyof Update>] extends [never]
  ? unknown
  : { readonly "is not a state key": Exclude<KeysOf<Awaited<Result>>, keyof Update> };

type NamesOf<Result> = Result extends readonly (infer Part)[]
  ? NamesOf<Part>
  : Result extends Send<infer Node>
    ? Node
    : Result;

/** Refuses a router that returns a name which is not `Known`. */
export type OnlyRoutesTo<Known, Result> = [NamesOf<Awaited<Result>>] extends [
  NodeName<NamesOf<Awaited<Result>>, Known>,
]
  ? unknown
  : { readonly "is not a destination": Exclude<NamesOf<Awaited<Result>>, Known> };

/** A node's function, whose result is checked against `Update`. */
export type NodeAction<Input, Update, Second, Result> = (
  | ((state: Input, runtime: Second) => Result)
  | { invoke(state: Input, runtime: Second): Result }
) &
  NoInfer<OnlyKeysOf<Update, Result>>;

/** A compiled graph or an entrypoint, as a node. Only the keys that it shares with its parent cross. */
export type Subgraph = { readonly compiled: readonly unknown[] };

export type AnyResult<Update> = Awaitable<NodeResult<Update>>;
