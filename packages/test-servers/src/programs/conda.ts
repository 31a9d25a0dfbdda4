import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { cacheFolder } from "./cache.ts";
import { findPrograms } from "./find-program.ts";
import type { Installer } from "./installer.ts";
import { run } from "./run.ts";

/** Installs conda-forge's packages with micromamba, into the folder `name` of the cache. */
export function fromCondaForge(name: string, ...packages: string[]): Installer {
  const prefix = join(cacheFolder(), name);
  // A prefix cannot be built elsewhere and moved, so a mark tells a half-made one from a whole one.
  const unfinished = `${prefix}.unfinished`;
  const args = ["create", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge", ...packages];
  return {
    command: `micromamba ${args.join(" ")}`,
    usable: () => findPrograms("micromamba").length > 0,
    folders: () => (existsSync(unfinished) ? [] : [join(prefix, "bin")]),
    async install() {
      await writeFile(unfinished, "");
      try {
        await rm(prefix, { recursive: true, force: true });
        await run("micromamba", [...args, "--quiet"]);
      } catch (error) {
        await rm(prefix, { recursive: true, force: true });
        throw error;
      } finally {
        await rm(unfinished);
      }
    },
  };
}
