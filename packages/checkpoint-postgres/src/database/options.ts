import { checkOptionNames, SaverError } from "@perdure/checkpoint";
import type { Pool } from "pg";

/** Settings that the saver and the store share. */
export interface PostgresOptions {
  /** The schema that holds Perdure's tables and functions, which are all named `perdure_*`. By default `"public"`. */
  readonly schema?: string | undefined;
  /** How long to wait for the server's answer before giving the connection up as lost. By default 30 seconds. */
  readonly queryTimeoutMs?: number | undefined;
}

/** Postgres cuts longer names short, so that two schemas could become one. */
const MAX_NAME_BYTES = 63;
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Checks the options, and fills in their defaults. */
export function readOptions(options: PostgresOptions): { schema: string; queryTimeoutMs: number } {
  checkOptionNames("a Postgres saver or store", options, ["schema", "queryTimeoutMs"]);
  const { schema = "public", queryTimeoutMs = 30_000 } = options;
  if (
    typeof schema !== "string" ||
    !/^[^\0\p{Cs}]+$/u.test(schema) ||
    Buffer.byteLength(schema) > MAX_NAME_BYTES
  ) {
    throw invalid(`The option "schema" must be a name of 1 to ${MAX_NAME_BYTES} bytes, without NUL.`);
  }
  if (!Number.isInteger(queryTimeoutMs) || queryTimeoutMs < 1 || queryTimeoutMs > MAX_TIMER_MS) {
    throw invalid(`The option "queryTimeoutMs" must be a whole number from 1 to ${MAX_TIMER_MS}.`);
  }
  return { schema, queryTimeoutMs };
}

/** Refuses what is neither a URL nor a pool. The driver would take a missing URL to mean the local server. */
export function checkSource(source: Pool | string): void {
  if (
    typeof source === "string" ? /^(postgres(ql)?:\/\/|socket:)/.test(source) : "idleCount" in Object(source)
  )
    return;
  throw invalid(
    "Perdure needs a URL that starts with postgres:// or postgresql://, or a Pool (not a Client) of pg.",
  );
}

function invalid(message: string): SaverError {
  return new SaverError("INVALID_SAVER_REQUEST", message);
}
