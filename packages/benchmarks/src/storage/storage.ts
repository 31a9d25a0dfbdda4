import type { Saver } from "@perdure/core";
import type { Side } from "../libraries/library.ts";

/** One column of the tables: a place to keep threads, with a saver for each side. */
export interface Storage {
  readonly title: string;
  /** Makes an empty store. Any files go under `directory`. */
  create(side: Side, directory: string): Promise<Store>;
}

/** The threads of one round. */
export interface Store {
  /** Gives a saver that is open and set up. Where threads outlive a saver, it is new, and the last is closed. */
  open(): Promise<Saver | undefined>;
  /** Closes the saver and deletes the threads. Gives the bytes that they took, where those can be counted. */
  destroy(): Promise<number | undefined>;
}
