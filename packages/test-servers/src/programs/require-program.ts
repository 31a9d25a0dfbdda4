import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { lock } from "proper-lockfile";
import { cacheFolder } from "./cache.ts";
import type { Installer } from "./installer.ts";

/** A program that tests need. */
export interface Requirement {
  /** What to call it in messages. */
  readonly title: string;
  /** Its path, if it is on this machine. `folders` are where the installers put programs. */
  find(folders: string[]): string | undefined;
  /** Tried in order. */
  readonly installers: readonly Installer[];
  /** A sentence on what else a person can do, where nothing could install it. */
  readonly otherwise?: string;
}

/** One install at a time among all of this user's processes. */
async function inTurn<T>(work: () => Promise<T>): Promise<T> {
  await mkdir(cacheFolder(), { recursive: true });
  const release = await lock(join(cacheFolder(), "install"), {
    realpath: false,
    stale: 30_000,
    retries: { retries: 3600, factor: 1, minTimeout: 250 },
  });
  try {
    return await work();
  } finally {
    await release();
  }
}

/** The path of a program, installed first if need be. Failing that, an error that names the commands to run. */
export async function requireProgram({ title, find, installers, otherwise }: Requirement): Promise<string> {
  const look = () => find(installers.flatMap((installer) => installer.folders()));
  const failures: unknown[] = [];
  let path = look();
  for (const installer of installers) {
    if (path || !installer.usable()) continue;
    path = await inTurn(async () => {
      if (look()) return look();
      process.stderr.write(`The tests found no ${title}. Installing it: ${installer.command}\n`);
      await installer.install().catch((error) => failures.push(error));
      return look();
    });
  }
  if (path) return path;
  const advice = [
    `The tests need ${title}, and could neither find nor install it. Run ${commandsOf(installers)}.`,
    otherwise,
  ];
  throw new Error([advice.join(" ").trim(), ...failures.map(String)].join("\n"));
}

/** The installers' commands, as alternatives in a sentence. */
export function commandsOf(installers: readonly Installer[]): string {
  return installers.map(({ command }) => `\`${command}\``).join(" or ");
}
