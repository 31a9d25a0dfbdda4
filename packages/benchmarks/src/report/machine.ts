import { statfsSync } from "node:fs";
import { createRequire } from "node:module";
import { availableParallelism, cpus, release, totalmem, type } from "node:os";
import { LIMITED_STORAGES, type Limit } from "../jobs/measure-limit.ts";
import type { Schedule } from "../jobs/rounds.ts";
import { PACKAGES } from "../libraries/library.ts";
import type { Runner } from "../runner.ts";
import { figure } from "./format.ts";

const SCHEDULE: Schedule = { warmUp: { rounds: 1, ms: 100 }, timed: { rounds: 5, ms: 100 } };
const OPERATIONS = 1000;
const TMPFS = 0x01021994;
const VERSIONED = [
  ...Object.values(PACKAGES),
  "@langchain/langgraph-checkpoint-sqlite",
  "@langchain/langgraph-checkpoint-postgres",
  "better-sqlite3",
  "pg",
  "ioredis",
];

export interface Machine {
  readonly hardware: string;
  readonly versions: Readonly<Record<string, string>>;
  readonly limits: readonly Limit[];
  /** Reasons not to trust the figures. */
  readonly warnings: readonly string[];
}

export async function examineMachine(runner: Runner): Promise<Machine> {
  const { directory, options } = runner;
  const require = createRequire(import.meta.url);
  const warnings: string[] = [];
  if (options.quick)
    warnings.push("A quick run only shows that the benchmark works. Its figures mean nothing.");
  if (options.profile !== undefined) warnings.push("The profiler slows Perdure's side.");
  if (statfsSync(directory).type === TMPFS) {
    warnings.push(`${options.dir} is in memory, where a sync costs nothing. Name a disk with --dir.`);
  }
  const limits: Limit[] = [];
  for (const storage of LIMITED_STORAGES) {
    if (storage !== "none" && options.saver?.includes(storage) === false) continue;
    const request = { size: runner.size(OPERATIONS), schedule: runner.schedule(SCHEDULE) };
    limits.push(
      await runner.workers.run("perdure", "limit", {
        ...request,
        storage,
        place: await runner.place(storage),
      }),
    );
  }
  return {
    hardware: `${cpus()[0]?.model}, ${availableParallelism()} cores, ${figure(totalmem() / 2 ** 30, " GiB")}, ${type()} ${release()} ${process.arch}`,
    versions: {
      node: process.versions.node,
      ...Object.fromEntries(VERSIONED.map((name) => [name, require(`${name}/package.json`).version])),
    },
    limits,
    warnings,
  };
}

export function describeMachine({ hardware, versions, limits, warnings }: Machine): string {
  return [
    `- Hardware: ${hardware}`,
    `- Versions: ${Object.entries(versions)
      .map((entry) => entry.join(" "))
      .join(", ")}`,
    `- Limits: ${limits.map(({ title, microseconds }) => `${title} ${figure(microseconds, " µs")}`).join("; ")}`,
    ...warnings.map((warning) => `- Warning: ${warning}`),
  ].join("\n");
}
