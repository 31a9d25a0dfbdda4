import { isPerdureError } from "../perdure-error.ts";
import { Subscribers } from "./subscribers.ts";

/** A published message. Ids rise in the order in which messages can be read. */
export type StoredMessage = readonly [id: number, channel: string, message: string];

/** A table of recent messages. */
export interface MessageSource {
  /** The id of the newest message, or 0. */
  lastId(): Promise<number>;
  /** The messages beyond an id, in order. Those of other channels may be left out. */
  messagesAfter(id: number, channels: readonly string[]): Promise<readonly StoredMessage[]>;
  /** Calls `poll` whenever there may be something new, until the function that it returns is called. */
  watch(poll: () => void): () => void;
}

/** Brings the messages in a table to this process's subscribers. It watches the table only while there are any. */
export class MessagePoller {
  readonly #source: MessageSource;
  readonly #subscribers = new Subscribers();
  #unwatch: (() => void) | undefined;
  #reading: Promise<void> | undefined;
  #readAgain = false;
  /** The id of the message that was delivered last, or is being delivered. */
  #cursor = 0;

  constructor(source: MessageSource) {
    this.#source = source;
  }

  async subscribe(channel: string, listener: (message: string) => void): Promise<() => Promise<void>> {
    const start = await this.#source.lastId();
    const remove = this.#subscribers.add(channel, (message) => {
      if (this.#cursor > start) listener(message);
    });
    if (this.#unwatch === undefined) {
      this.#cursor = start;
      this.#unwatch = this.#source.watch(() => this.poll());
    }
    // A read that does not ask for this channel could move the cursor past its first messages.
    await this.#reading;
    return async () => {
      remove();
      if (this.#subscribers.isEmpty) this.#stopWatching();
    };
  }

  /** Delivers what has been published since the last look. */
  poll(): void {
    if (this.#unwatch === undefined) return;
    this.#readAgain = this.#reading !== undefined;
    this.#reading ??= this.#read().then(() => {
      this.#reading = undefined;
      if (this.#readAgain) this.poll();
    });
  }

  /** Ends all subscriptions, and waits for a read that is under way. */
  async stop(): Promise<void> {
    this.#stopWatching();
    await this.#reading;
  }

  async #read(): Promise<void> {
    try {
      const messages = await this.#source.messagesAfter(this.#cursor, this.#subscribers.channels);
      for (const [id, channel, message] of messages) {
        if (this.#unwatch === undefined) return;
        this.#cursor = id;
        this.#subscribers.deliver(channel, message);
      }
    } catch (error) {
      // Messages are best effort, and the next poll tries again, unless the user has closed the storage.
      if (isPerdureError(error, "STORAGE_CLOSED")) this.#stopWatching();
    }
  }

  #stopWatching(): void {
    this.#unwatch?.();
    this.#unwatch = undefined;
  }
}
