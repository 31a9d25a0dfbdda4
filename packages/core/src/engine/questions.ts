import { checkOptions, type OptionRules, TEXT } from "../errors/check-options.ts";
import { GraphError, GraphInterrupt } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import type { Call } from "../log/records.ts";
import type { Recorder } from "../thread/recorder.ts";
import { decode } from "../values/decode.ts";
import { describeDifference, sameValue } from "../values/same-value.ts";
import type { Tree } from "../values/tree.ts";
import { hash } from "./ids.ts";
import { subjectOf, type Task } from "./task.ts";

/** A question that waits for an answer. */
export interface Interrupt<Value = unknown> {
  /** Answer it with `new Command({ resume: { [id]: answer } })`. */
  readonly id: string;
  readonly value: Value;
}

export interface InterruptOptions {
  /**
   * What identifies the question, when its value may differ each time the node runs, as a timestamp does.
   * Without one, an answer is used only if the value is exactly the one that was shown.
   */
  readonly key?: string | undefined;
}

const RULES: OptionRules<InterruptOptions> = { key: TEXT };

export function toInterrupt({ id, request }: Call): Interrupt {
  return { id, value: decode((request as [Tree])[0]) };
}

/** Matches the questions of one attempt, at a node or at its routers, with those in the task's journal. */
export class Questions {
  /** Those that have no answer. If there are any, the task pauses, whatever its code does next. */
  readonly open: Call[] = [];
  readonly #recorder: Recorder;
  readonly #task: Task;
  readonly #router: 1 | undefined;
  /** The journal's questions that this attempt has not asked yet, in the order in which they were first asked. */
  readonly #unasked: Set<Call>;
  readonly #unheardOf: Call[] = [];
  readonly #passedOver = new Set<Call>();
  #count: number;

  constructor(recorder: Recorder, task: Task) {
    this.#recorder = recorder;
    this.#task = task;
    this.#router = task.writes === undefined ? undefined : 1;
    const calls = [...(recorder.frame?.progress[task.slot]?.calls?.values() ?? [])];
    this.#unasked = new Set(
      calls.filter((call) => !(call.state === "retired" && call.value) && call.router === this.#router),
    );
    this.#count = calls.length;
  }

  ask(value: unknown, options: InterruptOptions = {}): unknown {
    checkOptions("interrupt()", options, RULES);
    const { key } = options;
    let known = this.#find(
      (call) => call.key === key && (key !== undefined || sameValue(value, call.request?.[0])),
    );
    if (known === undefined) {
      const inItsPlace = this.#find((call) => call.state !== "retired" && !this.#passedOver.has(call));
      if (inItsPlace?.loose && inItsPlace.key === key) known = inItsPlace;
      else if (inItsPlace) this.#passedOver.add(inItsPlace);
    }
    if (known) this.#unasked.delete(known);
    if (known?.value) {
      // The question as it reads after the update is the one that later replays must match.
      if (known.loose)
        this.#recorder.call(this.#task.slot, {
          id: known.id,
          state: "done",
          request: this.#encode(value),
          loose: false,
        });
      return decode(known.value[0]);
    }
    const request = this.#encode(value);
    const id = known?.id ?? hash(`${this.#task.id}/question/${this.#count++}`);
    const call: Call = { id, state: "open", key, router: this.#router, request };
    this.open.push(call);
    if (!known) this.#unheardOf.push(call);
    throw new GraphInterrupt(this.#task.name);
  }

  /**
   * Writes the open questions to the journal, and withdraws those that were not asked this time. If a new
   * question has taken the place of an answered one, that answer is dropped, and the error to report is returned.
   */
  close(): GraphError | undefined {
    const unasked = [...this.#unasked];
    const dropped = unasked.filter((call) => call.state === "open");
    const answered = unasked.filter((call) => call.state === "done");
    const outdated = answered.slice(0, Math.max(0, this.#unheardOf.length - dropped.length));
    for (const { id } of [...dropped, ...outdated])
      this.#recorder.call(this.#task.slot, { id, state: "retired" });
    const error = outdated[0] && this.#changed(outdated[0], this.#unheardOf[0] as Call);
    for (const call of this.open) this.#recorder.call(this.#task.slot, call);
    return error;
  }

  #find(matches: (call: Call) => boolean): Call | undefined {
    for (const call of this.#unasked) if (matches(call)) return call;
    return undefined;
  }

  #encode(value: unknown): [Tree] {
    const { name } = this.#task;
    return [this.#recorder.session.encoder.encodeWhole(value, subjectOf(name), "question", name)];
  }

  #changed(old: Call, call: Call): GraphError {
    const detail =
      old.key === call.key
        ? describeDifference("question", toInterrupt(call).value, (old.request as [Tree])[0])
        : `its key was ${quote(old.key ?? "")} and is now ${quote(call.key ?? "")}`;
    return new GraphError(
      "QUESTION_CHANGED",
      `${subjectOf(this.#task.name)} did not ask the question that was answered: ${detail}. The answer was not ` +
        "used, and the thread is paused on the new question. Answer that one. If the difference does not " +
        "matter, name the question with interrupt(value, { key }).",
      { node: this.#task.name },
    );
  }
}
