import {
  Annotation,
  CompiledStateGraph,
  type CompileOptions,
  GraphError,
  type Runtime,
  START,
  type Timeout,
} from "@perdure/core";
import {
  ANYTHING,
  addEdge,
  addNode,
  attemptOf,
  compileProgram,
  copyValue,
  createSpec,
  type Face,
  type OptionRules,
  requireAttempt,
} from "@perdure/core/extend";
import { NAME, readDefinition } from "./definition.ts";

export interface EntrypointOptions
  extends Pick<CompileOptions, "checkpointer" | "store" | "cache" | "leaseMs"> {
  readonly name: string;
  /** For each call of the function. */
  readonly timeout?: Timeout | undefined;
}

/** What an entrypoint returns to keep something other than its result for the thread's next run. */
export class EntrypointFinal<Value = unknown, Saved = unknown> {
  readonly value: Value;
  readonly save: Saved;
  /** Keeps a result that merely has these two fields from being typed as one of these. */
  declare private readonly final: never;

  constructor(value: Value, save: Saved) {
    this.value = value;
    this.save = save;
  }
}

type ValueOf<Result> = Result extends EntrypointFinal<infer Value> ? Value : Result;

/** A workflow with all the methods of a compiled graph, whose input and output are the function's. */
export type Entrypoint<Input, Output, Context = unknown> = CompiledStateGraph<
  Output,
  unknown,
  string,
  Input,
  Output,
  Context
>;

/** An entrypoint is a graph of one node with these keys. `saved` is set only where it is not the result. */
interface State {
  input: unknown;
  result: unknown;
  saved: unknown;
  hasSaved: boolean;
}

const FACE: Face = {
  input: (input) => ({ input }),
  argument: (state) => state.input,
  result: (result) =>
    result instanceof EntrypointFinal
      ? { result: result.value, saved: result.save, hasSaved: true }
      : { result, saved: null, hasSaved: false },
  state: (state, pending) => (pending ? null : state.result),
};

/** `compile()` and `addNode()` check the values. */
const RULES: OptionRules<EntrypointOptions> = {
  name: NAME,
  timeout: ANYTHING,
  checkpointer: ANYTHING,
  store: ANYTHING,
  cache: ANYTHING,
  leaseMs: ANYTHING,
};

/** The state that each entrypoint which is running began with, by its task. */
const running = new WeakMap<object, State>();

function define<Input, Result, Context = unknown>(
  nameOrOptions: string | EntrypointOptions,
  body: (input: Input, runtime: Runtime<Context>) => Result,
): Entrypoint<Input, ValueOf<Awaited<Result>>, Context> {
  const { timeout, ...options } = readDefinition("entrypoint()", nameOrOptions, RULES, body);
  const node = async (state: State, runtime: Runtime<Context>): Promise<unknown> => {
    running.set(attemptOf(runtime)?.task as object, state);
    return FACE.result(await body(copyValue(state.input) as Input, runtime));
  };
  const spec = createSpec(
    { input: Annotation, result: Annotation, saved: Annotation, hasSaved: Annotation },
    undefined,
  );
  addNode(spec, options.name, node, { timeout });
  addEdge(spec, START, options.name);
  return new CompiledStateGraph(compileProgram(spec, options, FACE));
}

/** The type of `entrypoint`. */
export interface EntrypointFunction {
  <Input, Result, Context = unknown>(
    nameOrOptions: string | EntrypointOptions,
    body: (input: Input, runtime: Runtime<Context>) => Result,
  ): Entrypoint<Input, ValueOf<Awaited<Result>>, Context>;
  /** Gives the caller `value`, and keeps `save` for `getPreviousState()`. */
  final<Value = undefined, Saved = undefined>(parts: {
    readonly value?: Value;
    readonly save?: Saved;
  }): EntrypointFinal<Value, Saved>;
}

/**
 * Makes a function a durable workflow. After a pause or a crash it runs again from its top, and the tasks that
 * had finished give their recorded results. So put whatever acts on the world, or is random, in a task.
 *
 * @example
 * const refund = entrypoint({ name: "refund", checkpointer }, async (id: string) => {
 *   const order = await lookUp(id);
 *   return interrupt(order) ? pay(order) : "declined";
 * });
 */
export const entrypoint: EntrypointFunction = Object.assign(define, {
  final: <Value, Saved>({ value, save }: { value?: Value; save?: Saved }) =>
    new EntrypointFinal(value as Value, save as Saved),
});

/**
 * What the entrypoint's last finished run on this thread returned or saved; `undefined` in the first. Pass the
 * runtime where there is no `AsyncLocalStorage`.
 */
export function getPreviousState<Previous = unknown>(
  runtime?: Runtime<unknown, unknown>,
): Previous | undefined {
  const state = running.get((attemptOf(runtime) ?? requireAttempt("getPreviousState()")).task);
  if (state === undefined)
    throw new GraphError(
      "OUTSIDE_NODE",
      "getPreviousState() is for entrypoints. A graph's node reads its state.",
    );
  return copyValue(state.hasSaved ? state.saved : state.result) as Previous | undefined;
}
