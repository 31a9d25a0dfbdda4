import { isRecord } from "../errors/check-options.ts";
import { InvalidUpdateError } from "../errors/graph-error.ts";
import { describe, quote } from "../errors/wording.ts";
import { AnnotationRoot } from "./annotation.ts";
import { Channel, type Reducer } from "./channel.ts";
import { nextMessageId } from "./message-ids.ts";
import type { OverwriteValue } from "./overwrite.ts";

/** A chat message as plain data. Any further fields, such as tool calls, are kept as they are. */
export interface Message {
  /** Every message in state has one: `addMessages` fills it in. */
  id?: string | undefined;
  role: string;
  content: string | readonly unknown[];
  [field: string]: unknown;
}

/** Asks `addMessages` to delete a message. */
export interface MessageRemoval {
  readonly type: "remove";
  readonly id: string;
}

/** A message, a user's text, a `[role, text]` pair or a removal. */
export type MessageLike =
  | Message
  | Pick<Message, "id" | "role" | "content">
  | MessageRemoval
  | string
  | readonly [role: string, content: Message["content"]];

/** What `addMessages` takes: one message or a list of them. */
export type Messages = Exclude<MessageLike, readonly unknown[]> | readonly MessageLike[];

/** As the id of a removal, deletes every message before it. */
export const REMOVE_ALL_MESSAGES = "__remove_all__";

/** The update that deletes the message with this id. */
export function removeMessage(id: string): MessageRemoval {
  return { type: "remove", id };
}

/** Up to this many ids are looked up by a scan, which is cheaper than indexing the conversation. */
const FEW = 4;

/**
 * Merges messages into a conversation: one whose id is there replaces that message where it stands, a removal
 * deletes it, and any other is appended. Neither argument is changed.
 */
export function addMessages(current: Messages | undefined, update: Messages): Message[] {
  return new Conversation(current).merge(update);
}

/** A conversation that takes one update after another, each at the cost of the update. */
export class Conversation {
  #messages: Message[];
  #positions: Map<string | undefined, number> | undefined;
  #searches = 0;

  constructor(current: Messages | undefined) {
    const messages = listOf(current ?? []).slice() as Message[];
    for (let at = 0; at < messages.length; at++) {
      if (typeof messages[at]?.id !== "string") messages[at] = withId(toMessage(messages[at]));
    }
    this.#messages = messages;
  }

  /** Gives the conversation's own list, which the next update changes. */
  merge(update: Messages): Message[] {
    const removed = new Set<number>();
    for (const item of listOf(update)) {
      const message = toMessage(item);
      const { id } = message;
      const removal = isRemoval(message);
      const at = id && id !== REMOVE_ALL_MESSAGES ? this.#find(id) : -1;
      if (removal && id === REMOVE_ALL_MESSAGES) {
        [this.#messages, this.#positions] = [[], undefined];
        removed.clear();
      } else if (at >= 0 && removal) removed.add(at);
      else if (at >= 0) {
        this.#messages[at] = message;
        removed.delete(at);
      } else if (removal) {
        throw new InvalidUpdateError(
          "INVALID_MESSAGE",
          `There is no message with the id ${quote(String(id))} to remove. Take the id from a message in state.`,
        );
      } else {
        const added = withId(message);
        this.#positions?.set(added.id, this.#messages.length);
        this.#messages.push(added);
      }
    }
    if (removed.size > 0)
      [this.#messages, this.#positions] = [this.#messages.filter((_, at) => !removed.has(at)), undefined];
    return this.#messages;
  }

  #find(id: string): number {
    if (this.#searches++ >= FEW)
      this.#positions ??= new Map(this.#messages.map((known, at) => [known.id, at]));
    return this.#positions
      ? (this.#positions.get(id) ?? -1)
      : this.#messages.findLastIndex((known) => known.id === id);
  }
}

/** The messages that an update brings, with their ids. Anything that is not one is left for the reducer to refuse. */
export function messagesIn(update: unknown): Message[] {
  try {
    return listOf(update as Messages)
      .map(toMessage)
      .filter((message) => !isRemoval(message))
      .map(withId);
  } catch {
    return [];
  }
}

function isRemoval({ type, role }: Message): boolean {
  return type === "remove" || role === "remove";
}

function listOf(messages: Messages): readonly unknown[] {
  return Array.isArray(messages) ? messages : [messages];
}

function toMessage(item: unknown): Message {
  if (typeof item === "string") return { role: "user", content: item };
  if (Array.isArray(item) && item.length === 2 && typeof item[0] === "string") {
    return { role: item[0], content: item[1] };
  }
  if (isRecord(item) && typeof (item.role ?? item.type) === "string" && typeof (item.id ?? "") === "string") {
    return item as Message;
  }
  throw new InvalidUpdateError(
    "INVALID_MESSAGE",
    `Expected a message, and got ${describe(item)}. Give a string, a [role, text] pair, or an object with a ` +
      "role and content, whose id, if it has one, is a string.",
  );
}

function withId(message: Message): Message {
  if (message.id) return message;
  const copy: Message = Object.setPrototypeOf({ ...message }, Object.getPrototypeOf(message));
  copy.id = nextMessageId();
  return copy;
}

/** A `StateSchema` key that holds a conversation, merged by `addMessages`. */
export const MessagesValue: Channel<Message[], Messages | OverwriteValue<Message[]>> = new Channel({
  reducer: addMessages as Reducer<unknown>,
  initial: () => [],
});

/** A state with one key, `messages`. Extend it with `Annotation.Root({ ...MessagesAnnotation.spec, ... })`. */
export const MessagesAnnotation: AnnotationRoot<{ messages: typeof MessagesValue }> = new AnnotationRoot({
  messages: MessagesValue,
});
