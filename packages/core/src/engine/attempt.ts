import { Calls } from "../calls/calls.ts";
import { retireOutdated } from "../calls/outdated-calls.ts";
import { type InterruptOptions, Questions } from "../calls/questions.ts";
import { GraphError, GraphInterrupt } from "../errors/graph-error.ts";
import type { AnyCommand } from "../graph/command.ts";
import { openJournal } from "../log/fold-progress.ts";
import { type Call, type Frame, type Journal, journalAt } from "../log/frame.ts";
import type { CallFields, JournalAddress } from "../log/records.ts";
import { Watchdog } from "../policies/timeout.ts";
import type { Recorder } from "../thread/recorder.ts";
import type { GraphRun } from "./graph-run.ts";
import { type Job, recorderOf, recordIn } from "./job.ts";

import { createRuntime, type Runtime } from "./runtime.ts";
import { Stopper } from "./stopper.ts";
import { type Halt, subjectOf, type Task } from "./task.ts";

/** One try at a job: what its code can reach of the engine. */
export class Attempt {
  readonly job: Job;
  readonly graph: GraphRun;
  readonly task: Task;
  /** Counts from 1. */
  readonly number: number;
  readonly firstTime: number;
  readonly stopper: Stopper;
  readonly watchdog: Watchdog | undefined;
  readonly runtime: Runtime = createRuntime(this);
  questions: Questions | undefined = undefined;
  calls: Calls | undefined = undefined;
  /** Once set, the attempt starts nothing more and has no result, whatever its code does next. */
  halt: Halt | undefined = undefined;
  /** The commands of its subgraphs to this graph, which are its result, whatever its code does next. */
  commands: AnyCommand[] | undefined = undefined;
  /** How many ids `addMessages` has made for its code. */
  messageIds = 0;
  ended = false;
  #signal: AbortSignal | undefined = undefined;

  constructor(job: Job, number: number, firstTime: number) {
    this.job = job;
    this.graph = job.graph;
    this.task = job.task;
    this.number = number;
    this.firstTime = firstTime;
    const stallMs = job.graph.run.root.host?.stallMs;
    const timeout = job.timeout ?? (stallMs === undefined ? undefined : { idleTimeout: stallMs });
    // Its calls are watched themselves, and may have been given longer.
    const excused = job.timeout === undefined && timeout ? () => this.calls?.underWay === true : undefined;
    this.stopper = timeout === undefined ? job.stopper : new Stopper().follow(job.stopper);
    this.watchdog =
      timeout === undefined ? undefined : new Watchdog(timeout, job.name, this.stopper, excused);
  }

  /** Whether nothing that its code does counts any more. */
  get closed(): boolean {
    return this.ended || this.stopper.abandoned;
  }

  get address(): JournalAddress {
    return { task: this.task.slot, path: this.job.path };
  }

  /** Present if its journal is part of the log. */
  get recorder(): Recorder | undefined {
    return recorderOf(this.job);
  }

  get signal(): AbortSignal {
    if (this.#signal) return this.#signal;
    const controller = new AbortController();
    this.stopper.listen(() => controller.abort(this.stopper.stopped?.reason));
    this.#signal = controller.signal;
    return this.#signal;
  }

  /** The entries of its journal, as they stand. */
  entries(): Call[] {
    const frame = this.recorder ? this.recorder.frame : this.#unsavedFrame();
    return [...(journalAt(frame, this.address)?.calls?.values() ?? [])];
  }

  /** Adds or changes an entry of its journal. With no log, values are kept as they are, and only if a retry may need them. */
  record(call: CallFields): void {
    recordIn(this.job, call);
    if (!this.recorder && this.task.journal) {
      const journal: Journal = openJournal(this.#unsavedFrame(), this.address);
      journal.calls ??= new Map();
      journal.calls.set(call.id, { ...journal.calls.get(call.id), value: undefined, ...call });
    }
  }

  /** Tells the timeouts of this attempt, and of those that wait for it, that it is alive. */
  noteProgress(heartbeat = false): void {
    this.watchdog?.noteProgress(heartbeat);
    this.graph.run.root.host?.onProgress?.();
    (this.job.caller ?? this.graph.invocation.caller)?.noteProgress(heartbeat);
  }

  openCalls(): Calls {
    this.calls ??= new Calls(this);
    return this.calls;
  }

  ask(value: unknown, options: InterruptOptions | undefined): unknown {
    const { recorder } = this;
    const node = this.task.name;
    if (recorder === undefined) {
      throw new GraphError(
        "MISSING_CHECKPOINTER",
        `${subjectOf(node)} called interrupt(), and there is nowhere to keep the paused run. Pass a checkpointer to compile().`,
        { node },
      );
    }
    if (this.closed) throw new GraphInterrupt(node);
    this.questions ??= new Questions(this, recorder);
    return this.questions.ask(value, options);
  }

  /** Leaves the code, to run it again when what its journal says that it waits for has come. */
  suspend(): never {
    this.halt ??= "paused";
    throw new GraphInterrupt(this.task.name);
  }

  /** Records what an attempt that has halted waits for, and withdraws what it no longer does. */
  closeJournal(): void {
    const { recorder } = this;
    if (recorder === undefined) return;
    const stale = this.entries().filter((call) => call.stale);
    if (stale.length > 0) this.questions ??= new Questions(this, recorder);
    this.questions?.close();
    retireOutdated(this, recorder, stale);
  }

  #unsavedFrame(): Frame {
    return { progress: { [this.task.slot]: this.task.journal } } as unknown as Frame;
  }
}
