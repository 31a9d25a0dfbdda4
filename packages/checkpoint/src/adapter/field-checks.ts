import { describe, isPlainObject } from "../inspect-value.ts";
import { MAX_ID_LENGTH, MAX_METADATA_DEPTH, MAX_RECORD_LENGTH } from "../limits.ts";
import { SaverError } from "../saver-error.ts";
import type { HeaderFields } from "../thread-header.ts";

/** The error for a field that is not what the contract asks for. */
export function invalidField(field: string, expected: string, value: unknown): SaverError {
  return new SaverError(
    "INVALID_SAVER_REQUEST",
    `A saver request's ${field} must be ${expected}, but it is ${describe(value)}.`,
  );
}

export function checkName(field: string, value: unknown): void {
  checkString(field, value, MAX_ID_LENGTH);
}

export function checkText(field: string, value: unknown): void {
  checkString(field, value, MAX_RECORD_LENGTH);
}

function checkString(field: string, value: unknown, maxLength: number): void {
  if (typeof value === "string" && value.length <= maxLength) return;
  throw invalidField(field, `a string of at most ${maxLength} characters`, value);
}

export function checkInteger(field: string, value: number, least = 0, most: number = Infinity): void {
  if (Number.isSafeInteger(value) && value >= least && value <= most) return;
  const range = most === Infinity ? `${least} or more` : `from ${least} to ${most}`;
  throw invalidField(field, `a whole number, ${range}`, value);
}

export function checkNumber(field: string, value: unknown): void {
  if (!Number.isFinite(value)) throw invalidField(field, "a finite number", value);
}

export function checkObject(field: string, value: unknown): void {
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    throw invalidField(field, "an object", value);
  }
}

export function checkChoice(field: string, value: unknown, choices: readonly unknown[]): void {
  if (value === undefined || choices.includes(value)) return;
  throw invalidField(field, choices.map(describe).join(" or "), value);
}

export function checkEach<Item>(
  field: string,
  items: readonly Item[],
  checkItem: (field: string, item: Item) => void,
): void {
  if (!Array.isArray(items)) throw invalidField(field, "an array", items);
  for (const item of items) checkItem(field, item);
}

export function checkHeader(field: string, header: Partial<HeaderFields> | undefined): void {
  if (header === undefined) return;
  checkObject(field, header);
  const { status, graph, wakeAt, version } = header;
  if (status !== undefined) checkName("status", status);
  if (graph !== undefined && graph !== null) checkName("graph", graph);
  if (wakeAt !== undefined && wakeAt !== null) checkNumber("wakeAt", wakeAt);
  if (version !== undefined && version !== null) checkNumber("version", version);
}

export function checkMetadata(metadata: unknown): void {
  if (metadata === undefined) return;
  checkObject("metadata", metadata);
  checkJson("metadata", metadata, 0);
}

function checkJson(path: string, value: unknown, depth: number): void {
  if (value === null || typeof value === "string" || typeof value === "boolean") return;
  if (Number.isFinite(value)) return;
  if (!Array.isArray(value) && !isPlainObject(value)) throw invalidField(path, "plain JSON", value);
  if (depth > MAX_METADATA_DEPTH) {
    throw invalidField("metadata", `nested at most ${MAX_METADATA_DEPTH} deep, with no cycle`, value);
  }
  const children = Array.isArray(value) ? value.entries() : Object.entries(value);
  for (const [key, child] of children) checkJson(`${path}[${JSON.stringify(key)}]`, child, depth + 1);
}
