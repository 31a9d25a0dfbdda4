import { isPerdureError } from "../../perdure-error.ts";
import { BackedStore } from "../backed-store.ts";
import type { Operation, OperationResults } from "../operations.ts";
import { StoreError, type StoreErrorCode } from "../store-error.ts";
import type { StoreOptions } from "../store-options.ts";
import type { StoreTables } from "./store-tables.ts";
import { TableBackend } from "./table-backend.ts";

/** A store over ordered indexes. Keys, paging, group commit and closing are done here, and `StoreTables` stores. */
export class TableStore extends BackedStore {
  readonly #tables: StoreTables;
  readonly #calls = new Set<Promise<unknown>>();
  #stopped: Promise<void> | undefined;

  constructor(tables: StoreTables, options?: StoreOptions) {
    super(new TableBackend(tables), options);
    this.#tables = tables;
  }

  override batch<const Operations extends readonly Operation[]>(
    operations: Operations,
  ): Promise<OperationResults<Operations>> {
    return this.#call(() => super.batch(operations));
  }

  override sweepExpiredItems(): Promise<number> {
    return this.#call(() => super.sweepExpiredItems());
  }

  /** Creates or checks the tables now, and not on first use. Safe from many processes at once. */
  setup(): Promise<void> {
    return this.#call(() => this.#tables.setup());
  }

  /** The same as `setup()`. */
  override start(): Promise<void> {
    return this.setup();
  }

  /** Waits for the calls under way, and closes what the store opened. Later calls fail with `STORAGE_CLOSED`. */
  override stop(): Promise<void> {
    this.#stopped ??= Promise.allSettled(this.#calls).then(() => this.#tables.close());
    return this.#stopped;
  }

  async #call<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#stopped)
      throw new StoreError("STORAGE_CLOSED", "The store was stopped. Make a new one to go on.");
    const call = work();
    this.#calls.add(call);
    try {
      return await call;
    } catch (error) {
      throw asStoreError(error);
    } finally {
      this.#calls.delete(call);
    }
  }
}

/** An adapter's saver and store share their connection code, which fails with the saver's class. */
function asStoreError(error: unknown): unknown {
  if (!isPerdureError(error) || error.name !== "SaverError" || !error.code.startsWith("STORAGE_"))
    return error;
  const options = error.cause === undefined ? undefined : { cause: error.cause };
  return new StoreError(error.code as StoreErrorCode, error.message, options);
}
