import { lstat, readdir } from "node:fs/promises";
import { join, posix } from "node:path";
import { z } from "zod";
import { ResearchError } from "../research-error.ts";
import { reasonOf } from "./system-error.ts";

const MB = 1_000_000;
export const LIMITS = { fileMb: 2, folderMb: 50, files: 10_000 };

/** A file or folder that was not searched. */
export const Skipped = z.object({ file: z.string(), reason: z.string() });
export type Skipped = z.infer<typeof Skipped>;

export interface Listing {
  /** Relative to the folder, with forward slashes, in the same order on every machine. */
  readonly files: string[];
  readonly skipped: Skipped[];
}

/** Lists the files under a folder, but for hidden ones and `node_modules`. */
export async function listFolder(folder: string): Promise<Listing> {
  const { files, skipped }: Listing = { files: [], skipped: [] };
  let bytes = 0;

  async function visitAll(parent: string): Promise<void> {
    for (const name of (await readdir(join(folder, parent))).sort()) {
      if (isOverLimit()) return;
      if (name.startsWith(".") || name === "node_modules") continue;
      const file = posix.join(parent, name);
      await visit(file).catch((error: unknown) => {
        // Node gives such a name back with replacement characters, and then cannot find it.
        skipped.push({ file, reason: name.includes("\ufffd") ? "its name is not UTF-8" : reasonOf(error) });
      });
    }
  }

  async function visit(file: string): Promise<void> {
    const stats = await lstat(join(folder, file));
    if (stats.isDirectory()) await visitAll(file);
    else if (stats.isSymbolicLink()) skipped.push({ file, reason: "symbolic links are not followed" });
    else if (!stats.isFile()) skipped.push({ file, reason: "not an ordinary file" });
    else if (stats.size > LIMITS.fileMb * MB) skipped.push({ file, reason: `over ${LIMITS.fileMb} MB` });
    else {
      files.push(file);
      bytes += stats.size;
    }
  }

  function isOverLimit(): boolean {
    return files.length + skipped.length > LIMITS.files || bytes > LIMITS.folderMb * MB;
  }

  await visitAll("").catch((cause: unknown) => {
    throw new ResearchError("BAD_FOLDER", `Cannot read the folder ${folder}: ${reasonOf(cause)}.`, { cause });
  });
  if (isOverLimit()) {
    const limits = `${LIMITS.files} files or ${LIMITS.folderMb} MB`;
    throw new ResearchError("BAD_FOLDER", `${folder} holds more than ${limits}. Name a smaller folder.`);
  }
  return { files, skipped };
}
