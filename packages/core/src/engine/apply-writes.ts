import { InvalidUpdateError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import type { PlanKey } from "../graph/plan.ts";
import { withOrigin } from "../state/message-ids.ts";
import { addMessages, Conversation, type Messages } from "../state/messages.ts";
import { copyValue, shallowCopy } from "../values/copy-value.ts";
import { ABSENT, type StateValues } from "./state-values.ts";
import { nodeOf, subjectOf, type Write, type Writer } from "./task.ts";

/** A key's value after a step, and who wrote to it last. */
export interface Change {
  value: unknown;
  writer: Writer;
  overwritten: boolean;
  conversation?: Conversation | undefined;
}

export type Changes = Map<PlanKey, Change>;

/** Wraps what went wrong with one writer's update, so that the step knows whose result to refuse. */
export class RefusedUpdate {
  readonly writer: Writer;
  readonly error: unknown;

  constructor(writer: Writer, error: unknown) {
    this.writer = writer;
    this.error = error;
  }
}

/**
 * Works out what writes do to the state, in the order given, leaving `values` as it is. With `preview`, it
 * covers that key alone, on deep copies, so that no reducer's in-place change can be applied twice.
 */
export function applyWrites(values: StateValues, writers: readonly Writer[], preview?: PlanKey): Changes {
  const changes: Changes = new Map();
  for (const writer of writers) {
    for (const write of writer.writes ?? []) {
      if (preview === undefined) applyWrite(values, changes, writer, write, shallowCopy);
      else if (write.key === preview)
        applyWrite(values, changes, writer, write, copyValue, copyValue(write.value));
    }
  }
  return changes;
}

/** Runs `apply`, with a refused update thrown as the user's own error. */
export function unwrapped<Result>(apply: () => Result): Result {
  try {
    return apply();
  } catch (error) {
    throw error instanceof RefusedUpdate ? error.error : error;
  }
}

/** A reducer is handed a `copy` of the value, which it may change while others still hold the original. */
function applyWrite(
  values: StateValues,
  changes: Changes,
  writer: Writer,
  write: Write,
  copy: (value: unknown) => unknown,
  value: unknown = write.value,
): void {
  const { key, overwrite } = write;
  const earlier = changes.get(key);
  const { reducer } = key;
  if (
    earlier !== undefined &&
    (overwrite ? earlier.overwritten : !reducer && !earlier.overwritten && !key.lastWins)
  ) {
    throw conflict(key, earlier.writer, writer, overwrite);
  }
  if (earlier?.overwritten) return;

  let next = value;
  let conversation = earlier?.conversation;
  if (reducer !== undefined && !overwrite) {
    const stored = values[key.index];
    try {
      next = withOrigin(writer, write, () => {
        if (!earlier && stored === ABSENT) return copy(value);
        if (reducer !== addMessages) return reducer(earlier ? earlier.value : copy(stored), value);
        // Our own reducer changes nothing in place, and can take a thousand writes without a thousand copies.
        conversation ??= new Conversation((earlier ? earlier.value : stored) as Messages);
        return conversation.merge(value as Messages);
      });
      if (next instanceof Promise) throw asyncReducer(key, next);
    } catch (error) {
      const ours = error instanceof InvalidUpdateError && error.key === undefined;
      const message = ours && `${subjectOf(writer.name)} cannot update ${quote(key.name)}. ${error.message}`;
      throw new RefusedUpdate(
        writer,
        message
          ? new InvalidUpdateError(error.code, message, { node: nodeOf(writer.name), key: key.name })
          : error,
      );
    }
  }
  if (earlier === undefined) changes.set(key, { value: next, writer, overwritten: overwrite, conversation });
  else {
    earlier.value = next;
    earlier.writer = writer;
    earlier.overwritten = overwrite;
    earlier.conversation = conversation;
  }
}

function conflict(key: PlanKey, first: Writer, second: Writer, overwrite: boolean): unknown {
  const who =
    first === second ? `${quote(first.name)} twice` : `${quote(first.name)} and ${quote(second.name)}`;
  const error = new InvalidUpdateError(
    "INVALID_CONCURRENT_GRAPH_UPDATE",
    overwrite
      ? `The key ${quote(key.name)} was overwritten by ${who} in one step. Use one Overwrite a step.`
      : `The key ${quote(key.name)} was written by ${who} in one step, and has no reducer. Give it a reducer, or write it once.`,
    { node: second.name, key: key.name },
  );
  return first === second ? new RefusedUpdate(second, error) : error;
}

function asyncReducer(key: PlanKey, result: Promise<unknown>): InvalidUpdateError {
  result.catch(() => {});
  return new InvalidUpdateError(
    "INVALID_VALUE",
    `The reducer of ${quote(key.name)} returned a promise. Reducers are synchronous: await in the node instead.`,
    { key: key.name },
  );
}

export function commitChanges(values: StateValues, changes: Changes): void {
  for (const [key, change] of changes) values[key.index] = change.value;
}
