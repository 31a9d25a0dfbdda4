import { toStoredError } from "../thread/stored-error.ts";

/** What JSON would drop or refuse is sent in its nearest plain form. */
function toPlain(_key: string, value: unknown): unknown {
  if (typeof value === "bigint") return String(value);
  if (value instanceof Map || value instanceof Set) return [...value];
  return value instanceof Error ? toStoredError(value) : value;
}

/** One event. Its name holds nodes' names, in which a line break would start a field of the user's choosing. */
export function toServerSentEvent(name: string, payload: unknown): Uint8Array {
  const data = JSON.stringify(payload, toPlain) ?? "null";
  return new TextEncoder().encode(
    `event: ${name.replace(/[\r\n%]/g, encodeURIComponent)}\ndata: ${data}\n\n`,
  );
}

/** The last event of a run that has failed. */
export function toErrorEvent(error: unknown): Uint8Array {
  const { name, ...rest } = toStoredError(error);
  return toServerSentEvent("error", { error: name, ...rest });
}
