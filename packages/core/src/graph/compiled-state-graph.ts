import type { Saver } from "@perdure/checkpoint";
import { execute, type Program } from "../engine/execute.ts";
import type { Interrupt } from "../engine/questions.ts";
import { checkConfig, type RunConfig, type StreamMode, threadIdOf } from "../engine/run-config.ts";
import { COUNT, checkOptions, type OptionRules } from "../errors/check-options.ts";
import { GraphError } from "../errors/graph-error.ts";
import { readHistory, readState } from "../history/read-history.ts";
import type { StateSnapshot } from "../history/state-snapshot.ts";
import { collectChunks, type GraphStream, openStream } from "../stream/graph-stream.ts";
import type { CommandFor } from "./command.ts";
import type { INTERRUPT } from "./constants.ts";

/** Present when the run paused: its questions, or an empty list at a breakpoint. */
export type WithInterrupts = { [INTERRUPT]?: Interrupt[] };

/** What each stream mode yields. */
export interface StreamPayloads<State, Update, Node extends string> {
  values: State & WithInterrupts;
  updates: { [Name in Node]?: Update } & WithInterrupts & { __metadata__?: { cached: true } };
}

/** The payload of one mode, or `[mode, payload]` for a list of modes. */
export type StreamChunk<Mode, Payloads> = Mode extends readonly (infer One)[]
  ? One extends keyof Payloads
    ? [One, Payloads[One]]
    : never
  : Payloads[Mode & keyof Payloads];

export interface HistoryOptions {
  /** The most checkpoints to give. */
  readonly limit?: number | undefined;
}

const HISTORY_RULES: OptionRules<HistoryOptions> = { limit: COUNT };

/** A graph that is ready to run. Made by `StateGraph.compile()`. */
export class CompiledStateGraph<
  State,
  Update,
  Node extends string = string,
  Input = Update,
  Output = State,
  Context = unknown,
> {
  private readonly program: Program;

  constructor(program: Program) {
    this.program = program;
  }

  get name(): string | undefined {
    return this.program.name;
  }

  get checkpointer(): Saver | undefined {
    return this.program.checkpointer;
  }

  /**
   * Runs the graph until it finishes or pauses, and resolves with its output. The input is an update, a
   * `Command`, or `null` to continue a thread that was paused, failed or lost its process. With a
   * `streamMode` other than `"values"`, it resolves with that stream's chunks instead.
   */
  invoke<const Mode extends StreamMode | readonly StreamMode[] = "values">(
    input: Input | CommandFor<Update> | null,
    config?: RunConfig<Context, Node> & { readonly streamMode?: Mode },
  ): Promise<
    Mode extends "values" ? Output & WithInterrupts : StreamChunk<Mode, StreamPayloads<State, Update, Node>>[]
  >;
  invoke(input: unknown, config: RunConfig = {}): Promise<unknown> {
    const collecting = config?.streamMode !== undefined && config.streamMode !== "values";
    return (collecting ? collectChunks : execute)(this.program, input, config);
  }

  /**
   * As `invoke`, but gives the run's progress: by default each node's update, once it is committed. Resolves
   * when the run has been accepted.
   */
  stream<const Mode extends StreamMode | readonly StreamMode[] = "updates">(
    input: Input | CommandFor<Update> | null,
    config?: RunConfig<Context, Node> & { readonly streamMode?: Mode },
  ): Promise<GraphStream<StreamChunk<Mode, StreamPayloads<State, Update, Node>>>>;
  stream(input: unknown, config: RunConfig = {}): Promise<GraphStream<unknown>> {
    return openStream(this.program, input, config);
  }

  /** Reads a thread as it stands, or at the config's `checkpoint_id`. It never waits for a run. */
  async getState(config: RunConfig<Context, Node>): Promise<StateSnapshot<State>> {
    const [saver, threadId] = this.threadOf(config);
    return (await readState(
      this.program.plan,
      saver,
      threadId,
      config.configurable?.checkpoint_id,
    )) as StateSnapshot<State>;
  }

  /** Reads a thread's checkpoints, newest first, or only the one that the config's `checkpoint_id` names. */
  async *getStateHistory(
    config: RunConfig<Context, Node>,
    options: HistoryOptions = {},
  ): AsyncGenerator<StateSnapshot<State>, void> {
    const [saver, threadId] = this.threadOf(config);
    checkOptions("getStateHistory()", options, HISTORY_RULES);
    if (config.configurable?.checkpoint_id !== undefined) return yield await this.getState(config);
    let left = options.limit ?? Infinity;
    for await (const snapshot of readHistory(this.program.plan, saver, threadId, Infinity)) {
      yield snapshot as StateSnapshot<State>;
      if (--left === 0) return;
    }
  }

  private threadOf(config: RunConfig): [Saver, string] {
    const { checkpointer } = this.program;
    if (checkpointer === undefined) {
      throw new GraphError(
        "MISSING_CHECKPOINTER",
        "Only a graph with a checkpointer has threads to read. Pass one to compile().",
      );
    }
    checkConfig(config ?? {});
    return [checkpointer, threadIdOf(config ?? {})];
  }
}
