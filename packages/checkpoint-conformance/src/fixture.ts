import type { Saver, TransactionalSaver } from "@perdure/checkpoint";

/** Empty storage for one test. */
export interface SaverFixture {
  readonly saver: Saver;
  /** A second saver on the same storage, as another process would have. `saver` again if there can be none. */
  readonly peer: Saver;
  /** Called after the test, whether it passed or not. */
  readonly close?: () => void | Promise<void>;
}

/** Empty storage that also has an empty table of the user's. */
export interface TransactionalSaverFixture<Connection> extends SaverFixture {
  readonly saver: TransactionalSaver<Connection>;
  /** Adds a row to the user's table. Returns a promise only if the driver is asynchronous. */
  readonly insertRow: (connection: Connection, value: string) => undefined | Promise<unknown>;
  /** The committed rows of the user's table, in any order. */
  readonly readRows: () => string[] | Promise<string[]>;
}

/** What kind of saver is under test. */
export interface SaverTraits {
  /** `false` for a saver that has neither `setup()` nor `end()`. One that has them cannot opt out. */
  readonly lifecycle?: boolean;
}

/** Declares one test, which gets storage of its own. */
export type DeclareCase<Fixture = SaverFixture> = (
  name: string,
  run: (fixture: Fixture) => Promise<void>,
) => void;
