import { type Address, isCluster, openLike, type RedisClient, whenReady } from "./clients.ts";
import { Deadlines, Silence } from "./deadlines.ts";
import { Failure, isReply } from "./failure.ts";

/** The most listeners that one saver or store has on an event of the user's client. */
const LISTENERS = 2;

/** One way to the server, on which every call ends by a deadline. */
export interface Link {
  /** Runs `work` on a client that is ready. `extraMs` lengthens the deadline. */
  use<Result>(work: (client: RedisClient) => Promise<Result>, extraMs?: number): Promise<Result>;
  /** Lets go of what the link opened. */
  close(): void;
}

/** A link over the user's client. How that reconnects is the user's business, and it is never closed here. */
export class BorrowedLink implements Link {
  readonly #client: RedisClient;
  readonly #deadlines: Deadlines;
  readonly #closed = new AbortController();
  #ready: Promise<void> | undefined;

  constructor(client: RedisClient, timeoutMs: number) {
    this.#client = client;
    allowListeners(client, LISTENERS);
    this.#deadlines = new Deadlines(timeoutMs);
  }

  use<Result>(work: (client: RedisClient) => Promise<Result>, extraMs = 0): Promise<Result> {
    const client = this.#client;
    if (client.status === "end") return Promise.reject(clientClosed());
    if (client.status === "ready") return this.#deadlines.limit(work(client), extraMs);
    // Waiting here, and not in the offline queue, keeps a call that has timed out from being sent later.
    this.#ready ??= whenReady(client, this.#closed.signal).finally(() => {
      this.#ready = undefined;
    });
    return this.#deadlines.limit(this.#ready, 0).then(() => this.#deadlines.limit(work(client), extraMs));
  }

  close(): void {
    this.#closed.abort();
    allowListeners(this.#client, -LISTENERS);
  }
}

/** A link with a connection of its own, which the next call replaces once it has dropped or fallen silent. */
export class OwnLink implements Link {
  readonly #model: RedisClient;
  readonly #deadlines: Deadlines;
  #current:
    | { readonly client: RedisClient; readonly ready: Promise<void>; readonly dropped: AbortController }
    | undefined;
  /** A cluster's nodes when last seen, since the one that the user named may be the one that died. */
  #nodes: Address[] = [];

  constructor(model: RedisClient, timeoutMs: number) {
    this.#model = model;
    this.#deadlines = new Deadlines(timeoutMs);
  }

  async use<Result>(work: (client: RedisClient) => Promise<Result>, extraMs = 0): Promise<Result> {
    if (this.#model.status === "end") throw clientClosed();
    if (this.#current?.client.status === "end") this.close();
    this.#current ??= this.#open();
    const { client, ready } = this.#current;
    let connected = false;
    try {
      const result = ready.then(() => {
        connected = true;
        return work(client);
      });
      return await this.#deadlines.limit(result, extraMs);
    } catch (error) {
      // After a failover, a new connection to the same name finds the new master.
      const useless = !connected || error instanceof Silence || isReply(error, "READONLY");
      if (useless && this.#current?.client === client) this.close();
      throw error;
    }
  }

  close(): void {
    this.#current?.dropped.abort();
    this.#current?.client.disconnect();
    this.#current = undefined;
  }

  #open(): { client: RedisClient; ready: Promise<void>; dropped: AbortController } {
    const client = openLike(this.#model, this.#nodes);
    const dropped = new AbortController();
    if (isCluster(client)) {
      client.on("refresh", () => {
        this.#nodes = client.nodes().map(({ options }) => ({ host: options.host, port: options.port }));
      });
    }
    return { client, dropped, ready: whenReady(client, dropped.signal) };
  }
}

/** Keeps Node from warning of a leak when many savers and stores share a client. */
function allowListeners(client: RedisClient, more: number): void {
  const most = client.getMaxListeners();
  if (most > 0) client.setMaxListeners(Math.max(most + more, 1));
}

function clientClosed(): Failure {
  return new Failure(
    "STORAGE_CLOSED",
    "The Redis client that you passed in has ended. Connect it again first.",
  );
}
