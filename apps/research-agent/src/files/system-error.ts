import { getSystemErrorMap } from "node:util";

export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

/** The system's own words, such as "permission denied", without the call and path that Node adds. */
export function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return ("errno" in error && getSystemErrorMap().get(Number(error.errno))?.[1]) || error.message;
}
