import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import type { Attempt } from "../engine/attempt.ts";
import { hash } from "../engine/ids.ts";
import { subjectOf } from "../engine/task.ts";
import {
  ANYTHING,
  checkOptions,
  isRecord,
  type OptionRules,
  TEXT,
  TIME_LEFT,
} from "../errors/check-options.ts";
import { GraphError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import type { Call } from "../log/frame.ts";
import { isStandardSchema, parse } from "../state/standard-schema.ts";
import type { Recorder } from "../thread/recorder.ts";
import { decode } from "../values/decode.ts";
import { describeDifference, sameValue } from "../values/same-value.ts";
import type { Tree } from "../values/tree.ts";

/** A question that waits for an answer. */
export interface Interrupt<Value = unknown> {
  /** Answer it with `new Command({ resume: { [id]: answer } })`. */
  readonly id: string;
  readonly value: Value;
  /** The JSON Schema of its answer, if it was asked with one that has such a form. */
  readonly response_schema?: Record<string, unknown>;
  /** When its time is up, if it was asked with a `timeout`. */
  readonly deadline?: string;
}

export interface InterruptOptions<Answer = unknown> {
  /**
   * What identifies the question, when its value may differ each time the node runs, as a timestamp does.
   * Without one, an answer is used only if the value is exactly the one that was shown.
   */
  readonly key?: string | undefined;
  /**
   * A Standard Schema checks and parses the answer: a bad one is refused, and the question stays open. A plain
   * JSON Schema is only shown with the question.
   */
  readonly responseSchema?: StandardSchemaV1<unknown, Answer> | Record<string, unknown> | undefined;
  /** Milliseconds from when the question is first asked. After that no answer is taken, and the call gives `onTimeout`. */
  readonly timeout?: number | undefined;
  /** What stands in for the answer once the time is up. It must be given with `timeout`, and be storable. */
  readonly onTimeout?: Answer | undefined;
}

/** The type of `interrupt`. */
export type Ask = <Question = unknown, Answer = unknown>(
  value: Question,
  options?: InterruptOptions<Answer>,
) => Answer;

/** Who answered a question whose time was up. */
const TIMED_OUT = "__timeout__";

const RULES: OptionRules<InterruptOptions> = {
  key: TEXT,
  timeout: TIME_LEFT,
  onTimeout: ANYTHING,
  responseSchema: [
    (value) => isStandardSchema(value) || isRecord(value),
    "a Standard Schema or a JSON Schema",
  ],
};

export function toInterrupt({ id, request, schema, until }: Call): Interrupt {
  return {
    id,
    value: decode((request as [Tree])[0]),
    ...(schema !== undefined && { response_schema: structuredClone(schema) as Record<string, unknown> }),
    ...(until !== undefined && { deadline: new Date(until).toISOString() }),
  };
}

function jsonSchemaOf(schema: InterruptOptions["responseSchema"]): unknown {
  try {
    const json = isStandardSchema(schema)
      ? (schema as unknown as StandardJSONSchemaV1)["~standard"].jsonSchema.input({ target: "draft-2020-12" })
      : schema;
    return json && JSON.parse(JSON.stringify(json));
  } catch {
    // The library, or this schema, has no JSON form. It still checks the answer.
    return undefined;
  }
}

/** Matches the questions of one attempt with those in its journal. */
export class Questions {
  readonly #attempt: Attempt;
  readonly #recorder: Recorder;
  /** The journal's questions that this attempt has not asked yet, in the order in which they were first asked. */
  readonly #unasked: Set<Call>;
  readonly #passedOver = new Set<Call>();
  /** Those that it has asked and that have no answer, and which of them are new. */
  readonly #open: Call[] = [];
  readonly #unheardOf: Call[] = [];
  #count: number;

  constructor(attempt: Attempt, recorder: Recorder) {
    const calls = attempt.entries().filter((call) => call.request);
    this.#attempt = attempt;
    this.#recorder = recorder;
    this.#unasked = new Set(calls.filter((call) => !(call.state === "retired" && call.value)));
    this.#count = calls.length;
  }

  ask(value: unknown, options: InterruptOptions = {}): unknown {
    checkOptions("interrupt()", options, RULES);
    const { key, responseSchema, timeout } = options;
    if (timeout !== undefined && !("onTimeout" in options))
      throw new GraphError(
        "INVALID_OPTION",
        "An interrupt() with a timeout needs onTimeout, which then stands in for the answer.",
      );
    const attempt = this.#attempt;
    const { clock } = this.#recorder.session;
    const known = this.#match(value, key);
    if (known?.by === TIMED_OUT && known.at === known.until && known.value) return decode(known.value[0]);
    if (known?.state === "open" && (known.until ?? Infinity) <= clock.now) {
      const standIn = this.#encode(options.onTimeout);
      attempt.record({ id: known.id, state: "done", value: standIn, at: known.until, by: TIMED_OUT });
      return options.onTimeout;
    }
    const answer = known?.value && this.#accept(decode(known.value[0]), responseSchema);
    if (known && answer) {
      // The question as it reads after the update is the one that later replays must match.
      if (known.loose)
        attempt.record({ id: known.id, state: "done", request: this.#encode(value), loose: false });
      return answer.value;
    }
    const request = this.#encode(value);
    // A graph that starts over has its old keys, and an old id must not answer its new question.
    const id =
      known?.id ??
      hash(`${attempt.runtime.idempotencyKey}/question/${this.#count++}/${key ?? JSON.stringify(request)}`);
    const call: Call = {
      id,
      state: "open",
      key,
      request,
      schema: jsonSchemaOf(responseSchema),
      loose: known?.loose && false,
      until: known?.until ?? (timeout === undefined ? undefined : clock.after(timeout)),
    };
    this.#open.push(call);
    if (!known) this.#unheardOf.push(call);
    return attempt.suspend();
  }

  /**
   * Writes the open questions to the journal, and withdraws those that were not asked this time. If a new
   * question has taken the place of an answered one, that answer is dropped, and the call fails.
   */
  close(): void {
    const unasked = [...this.#unasked];
    const dropped = unasked.filter((call) => call.state === "open");
    const outdated = unasked
      .filter((call) => call.state === "done")
      .slice(0, Math.max(0, this.#unheardOf.length - dropped.length));
    for (const { id } of [...dropped, ...outdated]) this.#attempt.record({ id, state: "retired" });
    if (outdated[0]) this.#refuse(this.#changed(outdated[0], this.#unheardOf[0] as Call));
    for (const call of this.#open) this.#attempt.record(call);
  }

  #match(value: unknown, key: string | undefined): Call | undefined {
    let known = this.#find(
      (call) => call.key === key && (key !== undefined || sameValue(value, call.request?.[0])),
    );
    if (known === undefined) {
      const inItsPlace = this.#find((call) => call.state !== "retired" && !this.#passedOver.has(call));
      if (inItsPlace?.loose && inItsPlace.key === key) known = inItsPlace;
      else if (inItsPlace) this.#passedOver.add(inItsPlace);
    }
    if (known) this.#unasked.delete(known);
    return known;
  }

  #find(matches: (call: Call) => boolean): Call | undefined {
    for (const call of this.#unasked) if (matches(call)) return call;
    return undefined;
  }

  /** The answer as the schema parses it; `undefined` if the schema refuses it. */
  #accept(value: unknown, schema: unknown): { readonly value: unknown } | undefined {
    if (!isStandardSchema(schema)) return { value };
    const node = this.#attempt.task.name;
    const refusal = (problem: string, cause?: unknown): GraphError =>
      new GraphError(
        "INVALID_ANSWER",
        `The answer to ${quote(node)} was refused, and the question stays open. ${problem}`,
        { node, cause },
      );
    try {
      const parsed = parse(schema, value, "answer", refusal);
      if (!(parsed instanceof Promise)) return parsed;
      parsed.catch(() => {});
      throw refusal("Its responseSchema is asynchronous, which interrupt() cannot wait for.");
    } catch (error) {
      this.#refuse(error);
      return undefined;
    }
  }

  #refuse(error: unknown): void {
    this.#recorder.session.refusedAnswer ??= { error };
  }

  #encode(value: unknown): [Tree] {
    const { name } = this.#attempt.task;
    return [this.#recorder.session.encoder.encodeWhole(value, subjectOf(name), "question", name)];
  }

  #changed(old: Call, call: Call): GraphError {
    const node = this.#attempt.task.name;
    const detail =
      old.key === call.key
        ? describeDifference("question", toInterrupt(call).value, (old.request as [Tree])[0])
        : `its key was ${quote(old.key ?? "")} and is now ${quote(call.key ?? "")}`;
    return unusedAnswer(
      node,
      detail,
      " If the difference does not matter, name the question with interrupt(value, { key }).",
    );
  }
}

export function unusedAnswer(node: string, detail: string, advice = ""): GraphError {
  return new GraphError(
    "QUESTION_CHANGED",
    `${subjectOf(node)} did not ask the question that was answered: ${detail}. The answer was not ` +
      `used, and the thread is paused on the new question. Answer that one.${advice}`,
    { node },
  );
}
