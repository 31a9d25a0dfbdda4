import { isPerdureError, SaverError, type SaverErrorCode } from "@perdure/checkpoint";

type Diagnosis = readonly [sqlStates: RegExp, code: SaverErrorCode, fix: string];

const TRY_AGAIN = "Check that the server is up and can be reached, then try again.";

const DIAGNOSES: readonly Diagnosis[] = [
  // Lost connections, shutdowns, timeouts, no free connection or memory, and conflicts with other transactions.
  [/^(08|57P0[1235]|57014|25P0[34]|53[23]00|40|55P03)/, "STORAGE_UNAVAILABLE", TRY_AGAIN],
  // Somebody has discarded the session's prepared statements. The next try has another connection.
  [/^26000/, "STORAGE_UNAVAILABLE", "Try again."],
  // After a failover, the next connection may reach the new primary.
  [/^25006/, "STORAGE_UNAVAILABLE", "Connect to the primary, not to a replica."],
  [/^53100/, "STORAGE_FULL", "Free some disk space on the server, then try again."],
  [/^XX00[12]/, "STORAGE_DAMAGED", "Restore the database from a backup."],
  [
    /^(42P01|42703|42883|3F000)/,
    "STORAGE_DAMAGED",
    "A part of Perdure's schema is gone. Restore it from a backup.",
  ],
  [/^(42P07|42723|42710)/, "STORAGE_FOREIGN", "Nothing was changed. Give Perdure a schema of its own."],
  [/^42501/, "STORAGE_FAILED", "Grant the role that right, or have an administrator run setupSql()."],
  [/^28/, "STORAGE_FAILED", "Check the user name and the password."],
  [/^3D000/, "STORAGE_FAILED", "Create the database, or correct its name."],
];

/** The driver gives these no code when a server goes away or stays silent while connecting. */
const CUT_OFF = /^Connection terminated|^timeout /;

/** An error that names the schema. `problem` goes on from there, and ends with the fix. */
export function storageError(
  code: SaverErrorCode,
  schema: string,
  problem: string,
  cause?: unknown,
): SaverError {
  const options = cause === undefined ? undefined : { cause };
  return new SaverError(code, `The Postgres schema ${JSON.stringify(schema)} ${problem}`, options);
}

/** The SQLSTATE of an error from the server. Goes by shape, as the user's pool may be from another copy of `pg`. */
export function sqlState(error: unknown): string | undefined {
  return error instanceof Error && "severity" in error && "code" in error ? String(error.code) : undefined;
}

/** Turns what the driver threw into a `SaverError`. Once a query is sent, a failure with no answer may have committed. */
export function explain(error: unknown, schema: string, phase: "connecting" | "querying"): Error {
  if (isPerdureError(error)) return error;
  // Connecting to a name with several addresses fails with one error for each, and no message of its own.
  const first: unknown = error instanceof AggregateError ? error.errors[0] : error;
  const message = first instanceof Error ? first.message : String(first);
  const state = sqlState(error);
  // The driver reads the URL, and the certificates that it names, only as it connects.
  if (phase === "connecting" && isBadUrl(first)) {
    const fix = "Check the URL and the files that it names, and percent-encode its password.";
    return storageError("STORAGE_FAILED", schema, `could not be used: ${message}. ${fix}`, error);
  }
  const unanswered = phase === "querying" || CUT_OFF.test(message) || "syscall" in Object(first);
  const [, code, fix] = (state === undefined
    ? unanswered && [undefined, "STORAGE_UNAVAILABLE" as const, TRY_AGAIN]
    : DIAGNOSES.find(([states]) => states.test(state))) || [undefined, "STORAGE_FAILED", "See the cause."];
  return storageError(code, schema, `could not be used: ${message}. ${fix}`, error);
}

function isBadUrl(error: unknown): boolean {
  const { code, syscall }: NodeJS.ErrnoException = Object(error);
  return error instanceof URIError || code === "ERR_INVALID_URL" || syscall === "open";
}
