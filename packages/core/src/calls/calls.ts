import { isPerdureError } from "@perdure/checkpoint";
import type { Attempt } from "../engine/attempt.ts";
import { Halted } from "../engine/job.ts";
import { nextTurn } from "../engine/next-turn.ts";
import { Stopper } from "../engine/stopper.ts";
import { abortError, GraphInterrupt } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import type { Call } from "../log/frame.ts";
import { culpritOf } from "./blame.ts";
import { CallGroup } from "./call-group.ts";
import { CallPromise } from "./call-promise.ts";
import { Delivery } from "./delivery.ts";
import { Fingerprinter } from "./fingerprint.ts";
import { type CallSpec, isKept, JournaledCall, type Outcome } from "./journaled-call.ts";

type Failure = { readonly error: unknown } | undefined;

/** Makes one attempt's calls, and replays those that its journal has the outcome of. */
export class Calls {
  /** The ids of the calls from before an update that this attempt has made too. */
  readonly madeAgain: Set<string> = new Set();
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
  #dequeued = 0;
  #fatal: Failure;
  #lastFailed = false;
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
      new Delivery(
        entries.filter(({ state }) => state === "done" || state === "failed").map((call) => call.id),
      );
  }

  get underWay(): boolean {
    return this.#unsettled > 0;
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
    // The error that failed the code, those that came after it and those that it never saw are not to be replayed.
    const unseen = new Set(
      this.#failures.filter(({ promise }) => !promise.observed).map(({ error }) => error),
    );
    const entries = this.#failedEntries;
    const named = culpritOf(
      failure.error,
      entries.map(([, error]) => error),
    );
    // Code that fails straight after a call did may have put that error in its own words.
    const culprit =
      named < 0 && this.#lastFailed && !attempt.questions
        ? entries.findLastIndex(([, , late]) => !late)
        : named;
    entries.forEach(([id, error, late], at) => {
      if (late || unseen.has(error) || (culprit >= 0 && at >= culprit)) attempt.record({ id, state: "open" });
    });
    return failure;
  }

  async #make(spec: CallSpec, groupName: string): Promise<unknown> {
    const attempt = this.#attempt;
    const madeAt = this.#delivery?.count ?? 0;
    if (attempt.closed)
      throw (
        attempt.stopper.stopped?.reason ??
        abortError(`${quote(spec.name)} was called after its caller had ended.`)
      );
    attempt.noteProgress();

    const kept = isKept(attempt, spec);
    const group = spec.key === undefined ? this.#groupOf(groupName, spec) : undefined;
    const print = group && kept ? this.#fingerprinter.of(spec.args) : undefined;
    let found = group ? group.match(print ?? "", this.#stopper) : this.#recorded.get(groupName)?.[0];
    if (found instanceof Promise) found = await found;
    const entry = typeof found === "object" ? found : undefined;
    // An attempt that has halted goes on with the calls that it had begun before, as they may have their answers.
    if (!entry && (attempt.halt || attempt.commands)) throw new Halted(attempt.halt ?? "drained");
    // A function is one step however many tasks it calls, so a worker that is stopping hands it over between them.
    const { run } = attempt.graph;
    if (!entry && run.root.host && run.drainReason !== undefined && kept) throw new Halted("drained");
    const id = entry?.id ?? `${found ?? ""}${groupName}`;

    if (entry?.stale) this.madeAgain.add(id);
    const call = new JournaledCall(attempt, spec, id, entry, print);
    const { value, failed } =
      call.replay() ?? (await this.#run(call, kept && !call.finished ? group : undefined, !spec.last));
    const turn = this.#delivery?.turn(id, madeAt);
    if (turn) await turn;
    attempt.noteProgress();
    if (!this.#stopper.stopped) this.#lastFailed = failed;
    if (!failed) return value;
    this.#failedEntries.push([id, value, this.#stopper.stopped !== undefined]);
    throw value;
  }

  /** Runs a call in its turn, and if it `commits`, resolves once its outcome is committed. */
  async #run(call: JournaledCall, group: CallGroup | undefined, commits: boolean): Promise<Outcome> {
    const { run, invocation } = this.#attempt.graph;
    group?.takeOff(call);
    // Which of several calls has which idempotency key must be committed before any of them acts on it.
    await undefined;
    if (group && group.inFlight > 1) await run.commit();
    run.now = Date.now();
    const turn = run.breathe();
    if (turn) await turn;

    if (this.#running >= (invocation.config.maxConcurrency ?? Infinity))
      await new Promise<void>((go) => this.#queue.push(go));
    else this.#running++;
    let outcome: Outcome;
    try {
      outcome = await call.perform(this.#stopper);
    } finally {
      if (group) group.inFlight--;
      const next = this.#queue[this.#dequeued];
      if (next === undefined) this.#running--;
      else this.#dequeued++;
      next?.();
    }
    const committed = commits ? run.commit() : undefined;
    if (committed) await committed;
    return outcome;
  }

  #groupOf(groupName: string, { name, stateful = false }: CallSpec): CallGroup {
    const group =
      this.#groups.get(groupName) ??
      new CallGroup(name || "a subgraph", this.#recorded.get(groupName) ?? [], stateful);
    this.#groups.set(groupName, group);
    return group;
  }
}
