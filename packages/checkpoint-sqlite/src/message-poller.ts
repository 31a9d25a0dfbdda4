import { decodeText, isPerdureError, Subscribers } from "@perdure/checkpoint";
import type { Connection } from "./database/connection.ts";
import { lastMessageId, messagesAfter } from "./tables/message-table.ts";

const POLL_MS = 20;

/** Brings published messages to this process's subscribers. It has a timer only while there are any. */
export class MessagePoller {
  readonly #connection: Connection;
  readonly #subscribers = new Subscribers();
  #timer: NodeJS.Timeout | undefined;
  #polling = false;
  #stopped = false;
  /** The id of the message that was delivered last, or is being delivered. */
  #cursor = 0;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  async subscribe(channel: string, listener: (message: string) => void): Promise<() => Promise<void>> {
    const start = await this.#connection.read(lastMessageId);
    if (this.#stopped) throw this.#connection.closedError();
    if (this.#timer === undefined) {
      this.#cursor = start;
      this.#timer = setInterval(() => this.poll(), POLL_MS);
    }
    const remove = this.#subscribers.add(channel, (message) => {
      if (this.#cursor > start) listener(message);
    });
    return async () => {
      remove();
      if (this.#subscribers.isEmpty) this.#clearTimer();
    };
  }

  /** Delivers what has been published since the last look. Never rejects. */
  async poll(): Promise<void> {
    if (this.#timer === undefined || this.#polling) return;
    this.#polling = true;
    try {
      const messages = await this.#connection.read((sql) => messagesAfter(sql, this.#cursor));
      for (const [id, channel, message] of messages) {
        this.#cursor = id;
        this.#subscribers.deliver(decodeText(channel), message);
      }
    } catch (error) {
      // Messages are best effort, and the next poll tries again, unless the user has closed the handle.
      if (isPerdureError(error, "STORAGE_CLOSED")) this.stop();
    } finally {
      this.#polling = false;
    }
  }

  /** Ends all subscriptions for good. */
  stop(): void {
    this.#stopped = true;
    this.#clearTimer();
  }

  #clearTimer(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
