import type { Attempt } from "../engine/attempt.ts";
import { Halted, type Job } from "../engine/job.ts";
import { Stopper } from "../engine/stopper.ts";
import type { Call } from "../log/frame.ts";
import type { CallFields } from "../log/records.ts";
import type { Timeout } from "../policies/timeout.ts";
import { encodeError } from "../thread/stored-error.ts";
import { copyValue } from "../values/copy-value.ts";
import { decode } from "../values/decode.ts";
import type { Tree } from "../values/tree.ts";

/** A call of a task or of a graph. */
export interface CallSpec {
  /** A task's result is kept in the journal, and a graph's in its own frame. An `unsaved` call is not kept at all. */
  readonly kind: "task" | "graph" | "unsaved";
  readonly name: string;
  readonly key?: string | undefined;
  readonly args: unknown;
  readonly timeout?: Timeout | undefined;
  /** It is a graph that keeps its state, so that a call with other input cannot run beside the recorded one. */
  readonly stateful?: boolean | undefined;
  /** Its result is its caller's too, and is committed as that. */
  readonly last?: boolean | undefined;
  perform(job: Job): Promise<unknown>;
  /** Hears its result once that is recorded, or is taken from the record. */
  onResult?(job: Job, result: unknown, replayed: boolean): void;
}

/** A call's result, or its final error. */
export interface Outcome {
  readonly value: unknown;
  readonly failed: boolean;
}

/** Whether there is a journal to keep such a call in. */
export function isKept({ recorder, task }: Attempt, { kind }: CallSpec): boolean {
  return recorder ? kind !== "unsaved" : kind === "task" && task.journal !== undefined;
}

/** Whether the code, or code that called it, has failed before. Other input for a graph is then meant to be tried. */
function followsFailure({ number, job, recorder, task }: Attempt): boolean {
  if (number > 1) return true;
  if (job.caller) return followsFailure(job.caller);
  return !task.handling && recorder?.frame?.progress[task.slot]?.error !== undefined;
}

/** One call, and its entry in its caller's journal. The entry is not written until there is something to say. */
export class JournaledCall {
  readonly #caller: Attempt;
  readonly #spec: CallSpec;
  readonly #id: string;
  readonly #entry: Call | undefined;
  readonly #print: string | undefined;
  readonly #job: Job;
  #enrolled: boolean;
  #together: boolean | undefined;
  #settled = false;

  constructor(
    caller: Attempt,
    spec: CallSpec,
    id: string,
    entry: Call | undefined,
    print: string | undefined,
  ) {
    const { graph, task } = caller;
    const { name, timeout } = spec;
    const enrol = (): void => void (this.#enrolled || this.#write({ state: "open" }));
    this.#caller = caller;
    this.#spec = spec;
    this.#id = id;
    const startsOver =
      entry !== undefined &&
      spec.kind === "graph" &&
      entry.print !== print &&
      (entry.stale || followsFailure(caller));
    this.#entry = startsOver ? undefined : entry;
    this.#print = print;
    this.#job = {
      graph,
      task,
      name,
      path: [...caller.job.path, id],
      stopper: new Stopper(),
      timeout,
      caller,
      enrol,
      settle: (value) => this.#settle(value),
    };
    this.#enrolled = this.#entry !== undefined;
    this.#together = entry?.together;
    if (startsOver) enrol();
  }

  /** Whether it is a graph that has finished before, which is run only to read its output. */
  get finished(): boolean {
    return this.#entry?.state === "done";
  }

  /** Its recorded outcome, if it has one. Throws if it is still waiting. */
  replay(): Outcome | undefined {
    const entry = this.#entry;
    if (entry?.waiting && !entry.value) throw new Halted("paused");
    if (!entry?.value) return undefined;
    const value = this.#caller.recorder ? decode(entry.value[0]) : copyValue(entry.value[0]);
    if (entry.state === "done") this.#spec.onResult?.(this.#job, value, true);
    return { value, failed: entry.state === "failed" };
  }

  /** Marks it as having been under way together with another of its name. */
  join(): void {
    if (this.#together) return;
    this.#together = true;
    this.#write({ state: "open" });
  }

  /** Runs it, and records its outcome. What is no outcome, such as a halt or an abort, is thrown. */
  async perform(leader: Stopper): Promise<Outcome> {
    const [spec, job] = [this.#spec, this.#job];
    const { recorder, graph } = this.#caller;
    const { stopper } = job;
    try {
      stopper.follow(leader).throwIfStopped();
      if (graph.run.exhausted && !this.finished) throw graph.run.exhausted;
      const value = await spec.perform(job);
      if (stopper.abandoned) stopper.throwIfStopped();
      this.#settle(value);
      return { value, failed: false };
    } catch (error) {
      if (error instanceof Halted && error.halt === "paused") this.#write({ state: "open", waiting: true });
      if (
        error instanceof Halted ||
        this.#settled ||
        stopper.abandoned ||
        stopper.explains(error) ||
        error === graph.run.exhausted ||
        spec.last
      )
        throw error;
      this.#write({
        state: "failed",
        value: [recorder ? encodeError(recorder.session.encoder, error) : (error as Tree)],
      });
      return { value: error, failed: true };
    } finally {
      stopper.dispose();
    }
  }

  #settle(value: unknown): void {
    const [spec, { recorder }] = [this.#spec, this.#caller];
    if (this.#settled) return;
    if (!recorder)
      this.#write({
        state: "done",
        value: isKept(this.#caller, spec) ? [copyValue(value) as Tree] : undefined,
      });
    else if (!spec.last)
      this.#write({
        state: "done",
        value: spec.kind === "task" ? recorder.encodeResult(value, spec.name) : undefined,
      });
    spec.onResult?.(this.#job, value, false);
    this.#settled = true;
  }

  #write(fields: Omit<CallFields, "id">): void {
    if (this.finished || !isKept(this.#caller, this.#spec)) return;
    this.#caller.record({
      id: this.#id,
      print: this.#enrolled ? undefined : this.#print,
      together: this.#together,
      ...fields,
    });
    this.#enrolled = true;
  }
}
