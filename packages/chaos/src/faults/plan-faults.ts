import { Dice } from "../dice.ts";
import type { Facts } from "../ledger/events.ts";
import type { CrashWindow } from "../seams/watch-saver.ts";
import { type Trap, WORKERS } from "./crew.ts";

/** With no window it strikes wherever the worker happens to be. */
export interface WorkerFault {
  readonly signal: Trap["signal"];
  readonly window?: CrashWindow;
  readonly place: number;
}
export type ServerFault = Facts["down"] & { readonly downMs: number };
export type Fault = WorkerFault | ServerFault;

export interface Exposure {
  readonly hasTransactions: boolean;
  readonly hasQueue: boolean;
}

/** Each round has every kind of fault once, in an order of its own. */
export function planFaults(seed: number, rounds: number, { hasTransactions, hasQueue }: Exposure): Fault[] {
  const dice = new Dice(seed, "faults");
  const windows = [undefined, "before a commit", "after a commit"] as (CrashWindow | undefined)[];
  if (hasTransactions) windows.push("in a transaction");
  const servers = hasQueue ? (["database", "queue"] as const) : (["database"] as const);
  return Array.from({ length: rounds }).flatMap(() => {
    const places = dice.shuffled([...Array(WORKERS).keys()]);
    let next = 0;
    return dice
      .shuffled([
        ...windows.flatMap((window) =>
          (["SIGKILL", "SIGSTOP"] as const).map((signal) => ({ signal, window })),
        ),
        ...servers.flatMap((server) => [false, true].map((crash) => ({ server, crash }))),
      ])
      .map((fault) =>
        "server" in fault
          ? { ...fault, downMs: dice.below(1500) }
          : { ...fault, place: places[next++ % WORKERS] as number },
      );
  });
}
