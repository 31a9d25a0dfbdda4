import { quoteCode } from "./setup-sql.ts";

/**
 * A function keeps its plans for as long as its connection lives. These settings make each plan a walk of
 * indexes, also one that is made while the tables are still empty.
 */
const STEADY_PLANS = `SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off
SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off`;

/** Makes the commit wait for the disk, also where the server's default is not to. */
export const COMMIT_DURABLY = `IF current_setting('synchronous_commit') = 'off' THEN
    PERFORM set_config('synchronous_commit', 'on', true);
  END IF;`;

/** The server's clock in whole epoch milliseconds, read anew each time. */
export const NOW = "floor(date_part('epoch', clock_timestamp()) * 1000)";

/**
 * A join condition that can only be met by looking `value` up in the column's index. Given a plain `=` and a table
 * that was small when last analysed, the planner reads that whole index instead, however far it has grown since.
 */
export function lookUp(column: string, value: string): string {
  return `${column} = ANY (ARRAY[${value}])`;
}

/** The statement that makes a PL/pgSQL function. Unlike a prepared statement, it works behind any pooler. */
export function defineFunction(signature: string, body: string): string {
  return `CREATE FUNCTION ${signature} LANGUAGE plpgsql\n${STEADY_PLANS}\nAS ${quoteCode(body)}`;
}
