import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { isPerdureError, SaverError, type SaverErrorCode } from "@perdure/checkpoint";

/** An error that names the file. `problem` goes on from there, and ends with the fix. */
export function storageError(
  code: SaverErrorCode,
  file: string,
  problem: string,
  cause?: unknown,
): SaverError {
  const options = cause === undefined ? undefined : { cause };
  return new SaverError(code, `The SQLite database ${JSON.stringify(file)} ${problem}`, options);
}

/** The error for something that does not read back as it was written. */
export function damaged(file: string, detail: string, cause?: unknown): SaverError {
  const fix = 'Restore it from a backup, or save what is left with the ".recover" command of sqlite3.';
  return storageError("STORAGE_DAMAGED", file, `is damaged: ${detail}. ${fix}`, cause);
}

/** Whether the call failed only because someone else is using the database or the handle. */
export function isBusy(error: unknown): boolean {
  // The driver has no code for a handle on which the user has an iterator open.
  if (error instanceof TypeError) return error.message.includes("connection is busy");
  return /^SQLITE_(BUSY|LOCKED|PROTOCOL)/.test(codeOf(error));
}

/** Turns what the driver threw into a `SaverError`. */
export function explain(error: unknown, file: string): Error {
  if (isPerdureError(error)) return error;
  const code = codeOf(error);
  if (code.startsWith("SQLITE_CORRUPT"))
    return damaged(file, "it was cut short or partly overwritten", error);
  const [saverCode, problem] = diagnose(code, file, error instanceof Error ? error.message : String(error));
  return storageError(saverCode, file, problem, error);
}

function diagnose(code: string, file: string, message: string): [SaverErrorCode, string] {
  if (code === "SQLITE_NOTADB") {
    return [
      "STORAGE_FOREIGN",
      "is not a SQLite file, or its start was overwritten. Check the path, or restore the file from a backup.",
    ];
  }
  if (code === "SQLITE_FULL" || code === "SQLITE_IOERR_SHMSIZE") {
    return [
      "STORAGE_FULL",
      "cannot grow, so nothing was written. Free some disk space or raise its max_page_count, then try again.",
    ];
  }
  if (code === "SQLITE_IOERR_FSYNC") {
    return [
      "STORAGE_UNAVAILABLE",
      "could not be synced, so the write may be lost. Check the disk and try again.",
    ];
  }
  if (code.startsWith("SQLITE_READONLY")) {
    return [
      "STORAGE_FAILED",
      "is read-only. Give this process write access to the file and its folder, then open it again for writing.",
    ];
  }
  if (!existsSync(dirname(file))) {
    return ["STORAGE_FAILED", "is in a folder that does not exist. Create the folder, or correct the path."];
  }
  if (code.startsWith("SQLITE_CANTOPEN")) {
    return [
      "STORAGE_FAILED",
      "cannot be opened. Check that the path names a file, and that this process may write to it and its folder.",
    ];
  }
  const fix = code.startsWith("SQLITE_IOERR")
    ? "Check the disk, its quota and file size limits"
    : "See the cause";
  return ["STORAGE_FAILED", `failed: ${message}. ${fix}.`];
}

/** Goes by the code and not the class, as the user's handle may come from another copy of the driver. */
function codeOf(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "";
}
