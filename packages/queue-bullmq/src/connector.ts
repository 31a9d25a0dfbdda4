import { openPostgres } from "./backends/postgres.ts";
import { openRedis } from "./backends/redis.ts";
import { Link } from "./link.ts";
import type { DriverOptions } from "./options.ts";
import { QueueError } from "./queue-error.ts";

/** The pause after a failed attempt to connect. */
export const RECONNECT_MS = 500;

const CLOSED = new Error("The dispatcher was closed");

/** Keeps one link to the server, and makes another when that has failed. */
export class Connector {
  readonly #server: DriverOptions;
  readonly #prefix: string;
  #link: Link | undefined;
  /** No new link is made before this, unless the last has done some work. */
  #notBefore = 0;
  #outageTold = false;

  constructor(server: DriverOptions, prefix: string) {
    this.#server = server;
    this.#prefix = prefix;
  }

  async link(): Promise<Link> {
    if (!this.#link || (this.#link.ended && performance.now() >= this.#notBefore)) {
      const { redis, postgres } = this.#server;
      this.#notBefore = performance.now() + RECONNECT_MS;
      this.#link = new Link((onError) =>
        redis ? openRedis(redis, this.#prefix, onError) : openPostgres(postgres, this.#prefix, onError),
      );
    }
    const link = this.#link;
    await link.ready;
    return link;
  }

  /** Ends an outage: a queue has done what it was asked. */
  succeeded(): void {
    this.#outageTold = false;
    this.#notBefore = 0;
  }

  /** The error to report for a failed call. An outage has only one, however many calls fail in it. */
  failed(reason: unknown): QueueError | undefined {
    if (reason === CLOSED || this.#outageTold) return undefined;
    this.#outageTold = true;
    return new QueueError(reason);
  }

  close(): void {
    this.#link?.end(CLOSED);
    this.#link = undefined;
  }
}
