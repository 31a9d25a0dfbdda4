import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { isRoot } from "./cache.ts";
import { findPrograms } from "./find-program.ts";
import type { Installer } from "./installer.ts";
import { run } from "./run.ts";

const POLICY = "/usr/sbin/policy-rc.d";
// Conditional, so that it forbids nobody else's services if an interrupted install leaves it behind.
const NO_SERVICES = '#!/bin/sh\n[ -z "$PERDURE_START_NO_SERVICES" ] || exit 101\n';

async function aptGet(...args: string[]): Promise<void> {
  const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive", PERDURE_START_NO_SERVICES: "1" };
  await run("apt-get", ["-o", "DPkg::Lock::Timeout=120", ...args], { env });
}

/** Debian starts a service as it installs it, unless a policy says no. A machine's own policy stands. */
async function withoutStartingServices(work: () => Promise<void>): Promise<void> {
  if (existsSync(POLICY)) return work();
  await writeFile(POLICY, NO_SERVICES, { mode: 0o755, flag: "wx" });
  try {
    await work();
  } finally {
    await rm(POLICY);
  }
}

/** Installs Debian's packages, which only root can. */
export function fromDebian(...packages: string[]): Installer {
  return {
    command: `sudo apt-get install ${packages.join(" ")}`,
    usable: () => isRoot && findPrograms("apt-get").length > 0,
    folders: () => ["/usr/sbin"],
    async install() {
      await aptGet("update");
      await withoutStartingServices(() => aptGet("install", "--yes", "--no-install-recommends", ...packages));
    },
  };
}
