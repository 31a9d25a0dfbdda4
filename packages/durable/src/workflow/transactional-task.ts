import type { AppendRequest, TransactionalSaver } from "@perdure/checkpoint";
import { getConfig } from "@perdure/core";
import {
  type Attempt,
  attemptOf,
  callAs,
  checkOptions,
  FUNCTION,
  isRecord,
  nextTurn,
  quote,
} from "@perdure/core/extend";
import { type Task, type TaskOptions, task } from "@perdure/functional";
import { DurableError } from "../durable-error.ts";

/** A timeout could fire while the transaction commits, and a cached result would skip the write. */
export type TransactionalTaskOptions<Args extends unknown[], Result> = Omit<
  TaskOptions<Args, Result>,
  "timeout" | "cachePolicy"
>;

/**
 * A task whose SQL commits together with its result, and so happens exactly once. `body` gets the saver's connection inside
 * a transaction: a `PoolClient` on Postgres, and on SQLite the `Database`, where it must be synchronous.
 *
 * @example
 * const credit = transactionalTask("credit", async (client: PoolClient, id: string, cents: number) => {
 *   await client.query("UPDATE accounts SET cents = cents + $2 WHERE id = $1", [id, cents]);
 * });
 */
export function transactionalTask<Connection, Args extends unknown[], Result>(
  nameOrOptions: string | NoInfer<TransactionalTaskOptions<Args, Awaited<Result>>>,
  body: (connection: Connection, ...args: Args) => Result,
): Task<Args, Awaited<Result>> {
  checkOptions("transactionalTask()", { body }, { body: FUNCTION }, ["body"]);
  const refused = ["timeout", "cachePolicy"].find(
    (option) => isRecord(nameOrOptions) && option in nameOrOptions,
  );
  if (refused)
    throw new DurableError(
      "INVALID_TRANSACTION",
      `A transactional task cannot have the option ${quote(refused)}. Remove it.`,
    );
  return task<Args, Promise<Awaited<Result>>>(
    nameOrOptions as string,
    (...args): Promise<Awaited<Result>> =>
      inTransaction(
        attemptOf(getConfig()) as Attempt,
        (connection) => body(connection as Connection, ...args),
        isAsync(body),
      ) as Promise<Awaited<Result>>,
  ) as Task<Args, Awaited<Result>>;
}

function isAsync(body: unknown): boolean {
  return Object.prototype.toString.call(body) === "[object AsyncFunction]";
}

async function inTransaction(
  attempt: Attempt,
  body: (connection: unknown) => unknown,
  declaredAsync: boolean,
): Promise<unknown> {
  const { name, settle } = attempt.job;
  const session = attempt.recorder?.session;
  const saver = session?.thread.shared.saver as Partial<TransactionalSaver<unknown>> | undefined;
  if (session === undefined || typeof saver?.transact !== "function") {
    throw new DurableError(
      "INVALID_TRANSACTION",
      `The task ${quote(name)} needs a saver that has transact, such as PostgresSaver or SqliteSaver.`,
    );
  }
  const { transact } = saver as TransactionalSaver<unknown>;
  let result: unknown;
  // Its calls would wait for a commit, which waits for the transaction.
  attempt.openCalls = (): never => {
    throw new DurableError(
      "INVALID_TRANSACTION",
      `The task ${quote(name)} cannot call tasks or graphs, nor wait. Do that before or after it.`,
    );
  };
  await session.commitThrough((seal) => {
    let over = false;
    const finish = (value: unknown): AppendRequest => {
      attempt.stopper.throwIfStopped();
      // The saver has refused the body, or would run it a second time.
      if (over || attempt.halt)
        throw new DurableError(
          "INVALID_TRANSACTION",
          `The transaction of the task ${quote(name)} has ended before its code did.`,
        );
      settle?.(value);
      [result, over] = [value, true];
      return seal();
    };
    const run = (connection: unknown): AppendRequest | Promise<AppendRequest> => {
      attempt.stopper.throwIfStopped();
      const value = callAs(attempt, body, connection);
      if (typeof Object(value).then !== "function") return finish(value);
      // A body that hangs must not hold the run's commits back for longer than its attempt lasts.
      const awaited = attempt.stopper.follower((stopper) => stopper.race(value as PromiseLike<unknown>));
      // A synchronous saver refuses a promise, and that has been heard of by the next turn.
      return awaited.finally(nextTurn).then(finish);
    };
    // A synchronous saver refuses an async body unrun, if it can see that it is one.
    return transact.call(saver, declaredAsync ? async (connection) => run(connection) : run).finally(() => {
      over = true;
    });
  });
  return result;
}
