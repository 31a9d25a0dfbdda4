import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Server } from "@perdure/test-servers";
import { ONCE, type Schedule } from "./jobs/rounds.ts";
import type { Timing } from "./jobs/time-workload.ts";
import type { Side } from "./libraries/library.ts";
import type { Options } from "./options.ts";
import { STORAGES, type StorageName } from "./storage/storages.ts";
import { Workers } from "./workers.ts";
import type { Workload } from "./workloads/workload.ts";

const QUICK_DIVISOR = 50;
const STEPS = 100;

/** One workload on one storage, at one size. */
export interface Cell {
  readonly workload: Workload;
  readonly storage: StorageName;
  readonly size: number;
}

/** Applies the options to what the sections ask to have measured. */
export class Runner {
  readonly options: Options;
  readonly workers: Workers;
  /** Holds every database file of this run. */
  readonly directory: string;
  readonly #servers = new Map<StorageName, Server>();

  constructor(options: Options) {
    this.options = options;
    this.workers = new Workers({ reuse: options.quick === true });
    this.directory = mkdtempSync(join(options.dir, "perdure-bench-"));
  }

  /** Whether the options select a row, which may be on a storage. */
  wants(name: string, storage?: StorageName): boolean {
    const { workload, saver } = this.options;
    return (workload?.includes(name) ?? true) && (saver?.some((chosen) => chosen === storage) ?? true);
  }

  wantsSide(side: Side): boolean {
    return (this.options.side ?? side) === side;
  }

  size(usual: number): number {
    return this.options.quick ? Math.ceil(usual / QUICK_DIVISOR) : usual;
  }

  schedule(usual: Schedule): Schedule {
    const { warmUp, timed } = this.options.quick ? ONCE : usual;
    return { warmUp, timed: { ...timed, rounds: this.options.rounds ?? timed.rounds } };
  }

  /** Where a storage keeps its threads. Its server, if it has one, is started on first use. */
  async place(storage: StorageName): Promise<string> {
    const server = this.#servers.get(storage) ?? (await STORAGES[storage].startServer?.());
    if (server === undefined) return this.directory;
    this.#servers.set(storage, server);
    return server.url;
  }

  /** Gives nothing for a side that the options leave out. With `job`, DBOS takes LangGraph.js's side. */
  async time(
    side: Side,
    { workload, storage, size }: Cell,
    schedule: Schedule,
    job: "timing" | "dbos" = "timing",
  ): Promise<Timing | undefined> {
    if (!this.wantsSide(side)) return undefined;
    const place = await this.place(storage);
    const request = {
      side,
      workload: workload.name,
      storage,
      size,
      steps: this.size(STEPS),
      schedule,
      place,
    };
    // A lone cold round is run for its bytes, and must not replace the profile of the same cell.
    const flags =
      side === "perdure" && schedule !== ONCE ? this.profileFlags(`${workload.name}-${storage}-${size}`) : [];
    return await this.workers.run(side, job, request, flags);
  }

  async close(): Promise<void> {
    await this.workers.stop();
    for (const server of this.#servers.values()) await server.stop();
    rmSync(this.directory, { recursive: true, force: true });
  }

  /** Node's flags for a process whose profile is to have this name, if one is asked for. */
  profileFlags(name: string): string[] {
    const { profile } = this.options;
    if (profile === undefined) return [];
    return [
      "--cpu-prof",
      "--cpu-prof-interval=200",
      `--cpu-prof-dir=${profile}`,
      `--cpu-prof-name=${name}.cpuprofile`,
    ];
  }
}
