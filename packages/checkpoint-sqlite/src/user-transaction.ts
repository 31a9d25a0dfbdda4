import { isAsyncFunction } from "node:util/types";
import { type AppendRequest, type AppendResult, checkAppend, SaverError } from "@perdure/checkpoint";
import type { Database } from "better-sqlite3";
import type { Connection } from "./database/connection.ts";
import { appendUnlessRepeat } from "./thread-operations.ts";

/** The user's SQL, which returns the append to commit with it. */
export type TransactionBody = (database: Database) => AppendRequest | Promise<AppendRequest>;

type Outcome = { readonly result: AppendResult } | { readonly bodyError: unknown };

const SYNCHRONOUS =
  "must be synchronous on SQLite, or other threads' writes would join its transaction. Remove its `async` and await before calling transact.";

/** Commits the writes of `body` and the append that it returns, both or neither. */
export async function transact(connection: Connection, body: TransactionBody): Promise<AppendResult> {
  if (typeof body !== "function") throw badBody("must be a function.");
  // Refused unrun, since whatever follows its first await would be written outside the transaction.
  if (isAsyncFunction(body)) throw badBody(SYNCHRONOUS);

  const outcome = await connection.write("synced", (sql): Outcome => {
    let request: ReturnType<TransactionBody>;
    try {
      request = body(sql.database);
    } catch (bodyError) {
      // Returned, not thrown, so that it is neither reworded nor taken for a lock that is worth a retry.
      sql.rollBack();
      return { bodyError };
    }
    if (request instanceof Promise) {
      // The refusal reports the mistake. An unhandled rejection on top of it would end the process.
      request.catch(() => {});
      throw badBody(SYNCHRONOUS);
    }
    if (!sql.database.inTransaction)
      throw badBody("ended the transaction. Leave COMMIT and ROLLBACK to the saver.");
    checkAppend(request);
    const { result, repeat } = appendUnlessRepeat(sql, request, Date.now());
    if (repeat) sql.rollBack();
    return { result };
  });
  if ("bodyError" in outcome) throw outcome.bodyError;
  return outcome.result;
}

function badBody(problem: string): SaverError {
  return new SaverError("INVALID_SAVER_REQUEST", `The body of transact ${problem}`);
}
