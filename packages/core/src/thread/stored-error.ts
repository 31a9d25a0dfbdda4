import { isPerdureError } from "@perdure/checkpoint";
import { describe } from "../errors/wording.ts";
import type { StoredError } from "../log/records.ts";
import type { Encoder } from "../values/encoder.ts";
import type { Tree } from "../values/tree.ts";

const LONGEST_MESSAGE = 16 * 1024;
const DEEPEST_CAUSE = 4;

/** What history shows of an error. */
export function toStoredError(error: unknown): StoredError {
  const { name, message } = Object(error) as Partial<Error>;
  if (typeof message !== "string") {
    return {
      name: "Error",
      message: typeof error === "string" ? error.slice(0, LONGEST_MESSAGE) : describe(error),
    };
  }
  const stored = { name: String(name ?? "Error"), message: message.slice(0, LONGEST_MESSAGE) };
  return isPerdureError(error) ? { ...stored, code: error.code } : stored;
}

/**
 * An error for replay: exactly, if it can be stored, and otherwise as an `Error` with its name, message, stack,
 * cause and the fields that hold a primitive. The rest is left out, as clients keep requests and secrets there.
 */
export function encodeError(encoder: Encoder, error: unknown): Tree {
  try {
    return encoder.encodeWhole(error, "", "", undefined);
  } catch {
    return encoder.encodeWhole(standIn(error, 0), "", "", undefined);
  }
}

function standIn(error: unknown, depth: number): Error {
  const { name, message } = toStoredError(error);
  const { stack, cause } = Object(error) as Partial<Error>;
  const fields = Object.entries(Object(error)).filter(([, value]) =>
    /^(string|number|boolean)$/.test(typeof value),
  );
  const options = cause !== undefined && depth < DEEPEST_CAUSE ? { cause: standIn(cause, depth + 1) } : {};
  return Object.assign(new Error(message, options), Object.fromEntries(fields), {
    name,
    stack: String(stack),
  });
}
