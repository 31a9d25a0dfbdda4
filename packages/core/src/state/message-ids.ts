import { currentAttempt } from "../engine/ambient.ts";
import { hashedUuid, randomId } from "../engine/ids.ts";
import type { Write, Writer } from "../engine/task.ts";

/** The write whose reducer is running. Reducers are synchronous, so one slot is enough. */
let reducing:
  | { readonly writer: Writer; readonly write: Write; origin: string | undefined; issued: number }
  | undefined;

/** What the ids of a write's messages are made from. */
export function originOf({ id, writes = [] }: Writer, write: Write): string {
  return (
    write.origin ?? `${id}/${write.key.name}/${writes.filter(({ key }) => key === write.key).indexOf(write)}`
  );
}

/** Runs a reducer so that the messages of this write get the same ids every time. */
export function withOrigin<Result>(writer: Writer, write: Write, reduce: () => Result): Result {
  const outer = reducing;
  reducing = { writer, write, origin: undefined, issued: 0 };
  try {
    return reduce();
  } finally {
    reducing = outer;
  }
}

/** The id that the first message without one will get, of those that a writer writes to `key`. */
export function firstMessageId({ id }: Writer, key: string): string {
  return hashedUuid(`${id}/${key}/0/0`);
}

/** An id for a message that has none. Within a run it follows from the place, so a replay gives the same. */
export function nextMessageId(): string {
  if (reducing) {
    reducing.origin ??= originOf(reducing.writer, reducing.write);
    return hashedUuid(`${reducing.origin}/${reducing.issued++}`);
  }
  const attempt = currentAttempt();
  return attempt
    ? hashedUuid(`${attempt.runtime.idempotencyKey}/message/${attempt.messageIds++}`)
    : randomId();
}
