import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** Runs a program to its end, with no shell. Rejects with its error output if it fails. */
export const run: typeof execFile.__promisify__ = promisify(execFile);
