import { readFile, stat, writeFile } from "node:fs/promises";
import { codeOf } from "../files/system-error.ts";

/** Creates a file, and never replaces one. Finding this very text there is success, as it is after a crash. */
export async function writeOnce(path: string, text: string): Promise<void> {
  try {
    await writeFile(path, text, { flag: "wx", flush: true });
  } catch (error) {
    const isSameSize = codeOf(error) === "EEXIST" && (await stat(path)).size === Buffer.byteLength(text);
    if (!isSameSize || (await readFile(path, "utf8")) !== text) throw error;
  }
}
