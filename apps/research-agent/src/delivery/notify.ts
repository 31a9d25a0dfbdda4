import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { getConfig } from "@perdure/core";
import { task } from "@perdure/functional";
import { reasonOf } from "../files/system-error.ts";
import { ResearchError } from "../research-error.ts";
import { printable } from "../wording.ts";
import { writeOnce } from "./write-once.ts";

/**
 * Leaves a notice in a folder, which stands in for a mail service. Once the task is committed it is not called
 * again. If the process dies just before that, it is, with the same key, and the key names the file.
 */
export const notify = task("notify", async (folder: string, message: string): Promise<void> => {
  const { idempotencyKey, writer } = getConfig();
  const path = join(folder, `${idempotencyKey}.txt`);
  try {
    await mkdir(folder, { recursive: true });
    await writeOnce(path, `${printable(message)}\n`);
  } catch (cause) {
    const message = `Cannot leave a notice in ${folder}: ${reasonOf(cause)}. Mend that, then run "continue".`;
    throw new ResearchError("NOTICE_FAILED", message, { cause });
  }
  writer(`Left a notice in ${folder}`);
});
