import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";

/** Whether `path` is a file that this user may run. */
export function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Every program called `name` on the PATH and then in `moreFolders`, in that order. */
export function findPrograms(name: string, moreFolders: readonly string[] = []): string[] {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return [...folders, ...moreFolders].map((folder) => resolve(folder, name)).filter(isProgram);
}
