import { currentAttempt } from "../engine/ambient.ts";
import { hashedUuid, randomId } from "../engine/ids.ts";

/** The write whose reducer is running. Reducers are synchronous, so one slot is enough. */
export const reducing: { writer: { readonly id: string } | undefined; write: number; issued: number } = {
  writer: undefined,
  write: 0,
  issued: 0,
};

/** An id for a message that has none. Within a run it follows from the place, so a replay gives the same. */
export function nextMessageId(): string {
  if (reducing.writer)
    return hashedUuid(`${reducing.writer.id}/write/${reducing.write}/${reducing.issued++}`);
  const attempt = currentAttempt();
  return attempt ? hashedUuid(`${attempt.id}/message/${attempt.messageIds++}`) : randomId();
}
