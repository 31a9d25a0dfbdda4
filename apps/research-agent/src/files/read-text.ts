import { readFile } from "node:fs/promises";
import { ResearchError } from "../research-error.ts";
import { codeOf, reasonOf } from "./system-error.ts";

const NOT_TEXT = "not UTF-8 text; if it is text, save it as UTF-8";

/** Failures that waiting will not mend. Any other may be a busy disk, or a network share that dropped out. */
const LASTING = new Set(["EACCES", "EISDIR", "ENOENT", "ENOTDIR", "EPERM"]);

/** A file's text, or why it has none to give. Throws `READ_FAILED` if another try may succeed. */
export async function readText(path: string): Promise<{ text: string } | { reason: string }> {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(await readFile(path));
    return text.includes("\0") ? { reason: `it has NUL bytes, so it is ${NOT_TEXT}` } : { text };
  } catch (cause) {
    const code = codeOf(cause) ?? "";
    if (code === "ERR_ENCODING_INVALID_ENCODED_DATA") return { reason: NOT_TEXT };
    if (LASTING.has(code)) return { reason: reasonOf(cause) };
    const message = `Cannot read ${path}: ${reasonOf(cause)}. The work so far is saved: try "continue".`;
    throw new ResearchError("READ_FAILED", message, { cause });
  }
}
