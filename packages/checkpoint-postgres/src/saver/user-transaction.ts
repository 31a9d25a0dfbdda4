import { type AppendRequest, type AppendResult, checkAppend, SaverError } from "@perdure/checkpoint";
import type { PoolClient } from "pg";
import type { Database } from "../database/database.ts";
import { textLiteral } from "../database/long-texts.ts";
import { sqlState } from "../database/storage-errors.ts";
import { appendArguments, judgeUnwritten, resultOf } from "./appends.ts";
import { NOT_IN_TRANSACTION, NOT_WRITTEN } from "./schema/append-functions.ts";

/** The user's SQL, which returns the append to commit with it. */
export type TransactionBody = (client: PoolClient) => AppendRequest | Promise<AppendRequest>;

const IN_FAILED_TRANSACTION = "25P02";

/** Commits the writes of `body` and the append that it returns, both or neither. */
export async function transact(database: Database, body: TransactionBody): Promise<AppendResult> {
  if (typeof body !== "function") throw badBody("must be a function.");
  await database.setup();
  const { request, mail } = await database.borrow(async (client) => {
    // The timeout frees the body's row locks if this process freezes. The append looks for the other setting.
    await database.send(
      client,
      `BEGIN; SET LOCAL idle_in_transaction_session_timeout = ${database.timeoutMs}; SET LOCAL perdure.transact = on`,
    );
    let request: AppendRequest;
    try {
      request = await body(client);
    } catch (error) {
      // If this fails too, the connection is lost, and the body's error was only the driver's word for that.
      await database.send(client, "ROLLBACK");
      throw error;
    }
    checkAppend(request);
    return { request, mail: await appendAndCommit(database, client, request) };
  });
  const result = resultOf(request, mail) ?? (await judgeUnwritten(database, request));
  if (result !== undefined) return result;
  throw new SaverError(
    "STORAGE_UNAVAILABLE",
    "The thread changed during transact, which wrote nothing. Try again.",
  );
}

/**
 * Gives the thread's mail counter, or rolls back and gives nothing if the fence does not hold. The append and
 * the commit travel together, so the thread's row is never locked while the server waits for this process.
 */
async function appendAndCommit(
  database: Database,
  client: PoolClient,
  request: AppendRequest,
): Promise<number | undefined> {
  const [json, texts] = appendArguments([request]);
  const call = `${database.schema}.perdure_append_in_transaction(${textLiteral(json)}, ARRAY[${texts.map(textLiteral)}])`;
  try {
    const [[mail] = []] = await database.send(client, `SELECT ${call}; COMMIT`);
    return Number(mail);
  } catch (error) {
    const state = sqlState((error as Error).cause);
    if (state === NOT_IN_TRANSACTION)
      throw badBody("ended the transaction. Leave COMMIT and ROLLBACK to the saver.");
    if (state === IN_FAILED_TRANSACTION) {
      throw badBody(
        "caught the error of a statement, which has undone the transaction. Throw it, or use a SAVEPOINT.",
      );
    }
    if (state !== NOT_WRITTEN) throw error;
    await database.send(client, "ROLLBACK");
    return undefined;
  }
}

function badBody(problem: string): SaverError {
  return new SaverError("INVALID_SAVER_REQUEST", `The body of transact ${problem}`);
}
