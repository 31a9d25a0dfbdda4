import type { Saver } from "@perdure/core";
import type { Server } from "@perdure/test-servers";
import type { Side } from "../libraries/library.ts";

/** One column of the tables: a place to keep threads, with a saver for each side. */
export interface Storage {
  readonly title: string;
  /** Starts the server that it needs. One serves a whole run. */
  startServer?(): Promise<Server>;
  /** Makes an empty store. `place` is the server's URL, or with no server a directory for any files. */
  create(side: Side, place: string): Promise<Store>;
}

/** The threads of one round. */
export interface Store {
  /** Gives a saver that is open and set up. Where threads outlive a saver, it is new, and the last is closed. */
  open(): Promise<Saver | undefined>;
  /** Lets a server catch up on a burst of writes, as it would have if they had come over time. */
  settle?(): Promise<void>;
  /** Closes the saver and deletes the threads. Gives the bytes that they took, where those can be counted. */
  destroy(): Promise<number | undefined>;
}

/** An open saver. */
export interface Connection {
  readonly saver: Saver;
  close(): Promise<void>;
}

/** A store whose threads outlive its savers. */
export function lastingStore(connect: () => Promise<Connection>, remove: () => Promise<number>): Store {
  let connection: Connection | undefined;
  return {
    async open() {
      await connection?.close();
      connection = await connect();
      return connection.saver;
    },
    async destroy() {
      await connection?.close();
      return await remove();
    },
  };
}
