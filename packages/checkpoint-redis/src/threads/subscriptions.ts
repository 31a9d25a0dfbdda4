import { isPerdureError, SaverError, Subscribers } from "@perdure/checkpoint";
import { type RedisClient, send } from "../server/clients.ts";
import { storageError } from "../server/failure.ts";
import type { Link } from "../server/link.ts";

const CHECK_MS = 1000;

/**
 * Brings published messages to this process's listeners, over a connection that is open only while there are
 * any. A regular call on it shows when it has dropped or fallen silent, and the next one subscribes again.
 */
export class Subscriptions {
  readonly #link: Link;
  readonly #subscribers = new Subscribers();
  /** How many subscriptions each channel has, with those that are still being made. */
  readonly #counts = new Map<string, number>();
  #client: RedisClient | undefined;
  /** The last connection that was subscribed to every channel. */
  #caughtUp: RedisClient | undefined;
  #timer: NodeJS.Timeout | undefined;
  #checking = false;
  #stopped = false;

  constructor(link: Link) {
    this.#link = link;
  }

  async subscribe(channel: string, listener: (message: string) => void): Promise<() => Promise<void>> {
    if (this.#stopped) throw closedMeanwhile();
    this.#counts.set(channel, (this.#counts.get(channel) ?? 0) + 1);
    this.#timer ??= setInterval(() => this.#check(), CHECK_MS);
    try {
      await this.#listenTo(channel);
    } catch (error) {
      this.#leave(channel);
      throw this.#stopped ? closedMeanwhile() : storageError(SaverError, error);
    }
    if (this.#stopped) throw closedMeanwhile();
    const remove = this.#subscribers.add(channel, listener);
    let active = true;
    return async () => {
      remove();
      if (active) this.#leave(channel);
      active = false;
    };
  }

  /** Ends all subscriptions for good. */
  stop(): void {
    this.#stopped = true;
    this.#hangUp();
  }

  #listenTo(channel: string): Promise<void> {
    return this.#link.use(async (client) => {
      if (client !== this.#client) {
        this.#client = client;
        client.on("message", (name: string, message: string) => {
          if (client === this.#client) this.#subscribers.deliver(name, message);
        });
      }
      const missed = client === this.#caughtUp ? [] : this.#subscribers.channels;
      await send(client, "subscribe", [channel, ...missed]);
      this.#caughtUp = client;
    });
  }

  async #check(): Promise<void> {
    const [channel] = this.#counts.keys();
    if (channel === undefined || this.#checking) return;
    this.#checking = true;
    try {
      await this.#listenTo(channel);
    } catch (error) {
      // Messages are best effort, and the next check tries again, unless the user has ended the client.
      if (isPerdureError(storageError(SaverError, error), "STORAGE_CLOSED")) this.#hangUp();
    } finally {
      this.#checking = false;
    }
  }

  #leave(channel: string): void {
    const count = (this.#counts.get(channel) ?? 0) - 1;
    if (count > 0) this.#counts.set(channel, count);
    else this.#counts.delete(channel);
    if (this.#counts.size === 0) this.#hangUp();
    // If this fails, the connection is gone, and the subscription with it.
    else if (count === 0 && this.#client) send(this.#client, "unsubscribe", [channel]).catch(() => {});
  }

  #hangUp(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#client = undefined;
    this.#link.close();
  }
}

function closedMeanwhile(): SaverError {
  return new SaverError("STORAGE_CLOSED", "The saver was closed while it subscribed.");
}
