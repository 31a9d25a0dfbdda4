import { isPerdureError } from "@perdure/checkpoint";
import type { Attempt } from "../engine/attempt.ts";
import { Halted, type Job } from "../engine/job.ts";
import { nextTurn } from "../engine/next-turn.ts";
import { Stopper } from "../engine/stopper.ts";
import { abortError, GraphInterrupt } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import type { Call } from "../log/frame.ts";
import type { CallFields } from "../log/records.ts";
import type { Timeout } from "../policies/timeout.ts";
import { encodeError } from "../thread/stored-error.ts";
import { decode } from "../values/decode.ts";
import type { Tree } from "../values/tree.ts";
import { CallGroup, type Flight } from "./call-group.ts";
import { Delivery } from "./delivery.ts";
import { Fingerprinter } from "./fingerprint.ts";

/** A call of a task or of a graph. */
export interface CallSpec {
  /** A task's result is kept in the journal, and a graph's in its own frame. An `unsaved` call is not kept at all. */
  readonly kind: "task" | "graph" | "unsaved";
  readonly name: string;
  readonly key?: string | undefined;
  readonly args: unknown;
  readonly timeout?: Timeout | undefined;
  perform(job: Job): Promise<unknown>;
  /** Hears its result once that is recorded, or is taken from the record. */
  onResult?(job: Job, result: unknown, replayed: boolean): void;
}

type Failure = { readonly error: unknown } | undefined;

/** Knows whether anybody has looked at it, so that the failure of a call which nobody awaits is not lost. */
class CallPromise extends Promise<unknown> {
  observed = false;

  static override get [Symbol.species](): PromiseConstructor {
    return Promise;
  }

  // biome-ignore lint/suspicious/noThenProperty: it is a promise
  override then<Done, Failed>(...handlers: Parameters<Promise<unknown>["then"]>): Promise<Done | Failed> {
    this.observed = true;
    return super.then(...handlers) as Promise<Done | Failed>;
  }
}

/** Makes one attempt's calls, and replays those that its journal has the outcome of. */
export class Calls {
  readonly #attempt: Attempt;
  readonly #stopper: Stopper;
  readonly #recorded = new Map<string, Call[]>();
  readonly #groups = new Map<string, CallGroup>();
  readonly #byKey = new Map<string, Promise<unknown>>();
  readonly #fingerprinter = new Fingerprinter();
  readonly #delivery: Delivery | undefined;
  readonly #failures: { readonly error: unknown; readonly promise: CallPromise }[] = [];
  /** The entries that hold an error, with that error, and whether it came after the code had ended. */
  readonly #failedEntries: [id: string, error: unknown, late: boolean][] = [];
  readonly #queue: (() => void)[] = [];
  #fatal: Failure;
  #running = 0;
  #unsettled = 0;
  #onIdle: (() => void) | undefined;

  constructor(attempt: Attempt) {
    const entries = attempt.entries().filter((call) => !call.request);
    this.#attempt = attempt;
    this.#stopper = new Stopper().follow(attempt.stopper);
    for (const call of entries) {
      const group = call.id.replace(/^\d+/, "");
      if (!this.#recorded.get(group)?.push(call)) this.#recorded.set(group, [call]);
    }
    this.#delivery =
      attempt.recorder &&
      new Delivery(entries.filter((call) => call.state !== "open").map((call) => call.id));
  }

  start(spec: CallSpec): Promise<unknown> {
    const group =
      spec.key === undefined ? `#${spec.kind[0]}${spec.name}` : JSON.stringify([spec.name, spec.key]);
    const known = this.#byKey.get(group);
    if (known) return known;
    this.#unsettled++;
    const promise: CallPromise = new CallPromise((resolve, reject) => {
      const settled = (): void => {
        if (--this.#unsettled === 0) this.#onIdle?.();
      };
      this.#make(spec, group).then(
        (result) => {
          resolve(result);
          settled();
        },
        (error: unknown) => {
          if (error instanceof Halted) this.#attempt.halt ??= this.#attempt.commands ? undefined : error.halt;
          else this.#failures.push({ error, promise });
          if (isPerdureError(error, "AMBIGUOUS_CALL")) this.#fatal ??= { error };
          Promise.prototype.then.call(promise, undefined, () => {});
          reject(error instanceof Halted ? new GraphInterrupt(this.#attempt.task.name) : error);
          settled();
        },
      );
    });
    if (spec.key !== undefined) this.#byKey.set(group, promise);
    return promise;
  }

  /** Waits for the calls that are still under way when the code ends, and gives how the attempt failed, if it did. */
  async windDown(own: Failure): Promise<Failure> {
    const attempt = this.#attempt;
    const halted = (): boolean => attempt.halt !== undefined || attempt.commands !== undefined;
    if (own && !halted())
      this.#stopper.stop(abortError(`${quote(attempt.job.name)} failed.`, own.error), true);
    while (this.#unsettled > 0) {
      await new Promise<void>((resolve) => (this.#onIdle = resolve));
      // A branch of the code may have been waiting for that call to make its next.
      await nextTurn();
    }
    this.#stopper.dispose();
    if (this.#fatal) attempt.halt = attempt.commands = undefined;
    const failure = this.#fatal ?? own ?? this.#failures.find(({ promise }) => !promise.observed);
    if (failure === undefined || halted()) return failure;
    // The errors that failed the code, and those that it never saw, are not to be replayed.
    const unseen = new Set(
      this.#failures.filter(({ promise }) => !promise.observed).map(({ error }) => error),
    );
    for (const [id, error, late] of this.#failedEntries) {
      if (late || unseen.has(error) || stemsFrom(failure.error, error)) attempt.record({ id, state: "open" });
    }
    return failure;
  }

  async #make(spec: CallSpec, groupName: string): Promise<unknown> {
    const attempt = this.#attempt;
    const { graph, task, recorder } = attempt;
    const madeAt = this.#delivery?.count ?? 0;
    if (attempt.closed)
      throw (
        attempt.stopper.stopped?.reason ??
        abortError(`${quote(spec.name)} was called after its caller had ended.`)
      );

    attempt.noteProgress();

    const kept = spec.kind !== "unsaved" && (recorder !== undefined || task.journal !== undefined);
    const group = spec.key === undefined ? this.#groupOf(groupName, spec.name) : undefined;
    const print = group && kept ? this.#fingerprinter.of(spec.args) : undefined;
    let found = group ? group.match(print ?? "", this.#stopper) : this.#recorded.get(groupName)?.[0];
    if (found instanceof Promise) found = await found;
    const entry = typeof found === "object" ? found : undefined;
    // An attempt that has halted goes on with the calls that it had begun before, as they may have their answers.
    if (!entry && (attempt.halt || attempt.commands)) throw new Halted(attempt.halt ?? "drained");
    const id = entry?.id ?? `${found ?? ""}${groupName}`;

    let enrolled = entry !== undefined || !kept;
    let together = entry?.together;
    const write = (fields: Omit<CallFields, "id">): void => {
      if (kept) attempt.record({ id, print: enrolled ? undefined : print, together, ...fields });
      enrolled = true;
    };
    const enrol = (): void => void (enrolled || write({ state: "open" }));
    const job: Job = {
      graph,
      task,
      name: spec.name,
      path: [...attempt.job.path, id],
      stopper: new Stopper(),
      timeout: spec.timeout,
      caller: attempt,
      enrol,
    };

    let outcome: { readonly value: unknown; readonly failed: boolean };
    if (entry?.value) {
      outcome = {
        value: recorder ? decode(entry.value[0]) : entry.value[0],
        failed: entry.state === "failed",
      };
      if (!outcome.failed) spec.onResult?.(job, outcome.value, true);
    } else {
      if (entry?.waiting) throw new Halted("paused");
      const flight: Flight = {
        join: () => {
          if (together) return;
          together = true;
          write({ state: "open" });
        },
      };
      outcome = await this.#perform(
        spec,
        job,
        entry?.state === "done" ? undefined : write,
        kept ? group : undefined,
        flight,
      );
    }
    const turn = this.#delivery?.turn(id, madeAt);
    if (turn) await turn;
    attempt.noteProgress();
    if (!outcome.failed) return outcome.value;
    this.#failedEntries.push([id, outcome.value, this.#stopper.stopped !== undefined]);
    throw outcome.value;
  }

  /** Runs a call, and commits its outcome with `write`. A graph that had finished has nothing to commit. */
  async #perform(
    spec: CallSpec,
    job: Job,
    write: ((fields: Omit<CallFields, "id">) => void) | undefined,
    group: CallGroup | undefined,
    flight: Flight,
  ): Promise<{ readonly value: unknown; readonly failed: boolean }> {
    const { recorder } = this.#attempt;
    const { run, invocation } = job.graph;
    const { stopper } = job;
    // Which of several calls has which idempotency key must be committed before any of them acts on it.
    const [other] = group?.inFlight ?? [];
    if (write) group?.inFlight.add(flight);
    if (write && other) for (const each of [other, flight]) each.join();
    await undefined;
    if (recorder && write && group && group.inFlight.size > 1) await run.commit();
    run.now = Date.now();
    await run.breathe();

    if (this.#running >= (invocation.config.maxConcurrency ?? Infinity))
      await new Promise<void>((go) => this.#queue.push(go));
    else this.#running++;
    let [value, failed]: [unknown, boolean] = [undefined, false];
    try {
      stopper.follow(this.#stopper).throwIfStopped();
      if (run.exhausted && write) throw run.exhausted;
      value = await spec.perform(job);
      if (stopper.abandoned) stopper.throwIfStopped();
      const stored = recorder
        ? spec.kind === "task" && recorder.encodeResult(value, spec.name)
        : ([value] as [Tree]);
      write?.({ state: "done", value: stored || undefined });
      spec.onResult?.(job, value, false);
    } catch (error) {
      if (error instanceof Halted && error.halt === "paused") write?.({ state: "open", waiting: true });
      if (error instanceof Halted || stopper.abandoned || stopper.explains(error) || error === run.exhausted)
        throw error;
      [value, failed] = [error, true];
      write?.({
        state: "failed",
        value: [recorder ? encodeError(recorder.session.encoder, error) : (error as Tree)],
      });
    } finally {
      stopper.dispose();
      group?.inFlight.delete(flight);
      const next = this.#queue.shift();
      if (next) next();
      else this.#running--;
    }
    const committed = run.commit();
    if (committed) await committed;
    return { value, failed };
  }

  #groupOf(groupName: string, name: string): CallGroup {
    const group =
      this.#groups.get(groupName) ?? new CallGroup(name || "a subgraph", this.#recorded.get(groupName) ?? []);
    this.#groups.set(groupName, group);
    return group;
  }
}

/** Whether `thrown` is `error`, wraps it, or quotes it. */
function stemsFrom(thrown: unknown, error: unknown, depth = 0): boolean {
  const { cause, errors, message } = Object(thrown) as Partial<AggregateError>;
  const quoted = (error as Partial<Error> | undefined)?.message;
  if (thrown === error || (quoted && String(message).includes(quoted))) return true;
  return (
    depth < 8 &&
    [cause, ...(Array.isArray(errors) ? errors : [])].some(
      (inner) => inner !== undefined && stemsFrom(inner, error, depth + 1),
    )
  );
}
