import { randomInt } from "node:crypto";
import { Command, InvalidArgumentError, Option } from "commander";
import { STORAGES, type StorageName } from "./backends/storages.ts";
import { DISPATCHERS, type Trial } from "./trial.ts";

/** With fewer, the runs are over before each kind of fault has struck. */
export const FEWEST_RUNS = 300;

export interface Options {
  readonly saver: readonly StorageName[];
  readonly dispatcher: readonly Trial["dispatcher"][];
  readonly seed: number;
  readonly runs: number;
  readonly fencing: boolean;
  readonly keep?: string;
}

function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,15}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Give a whole number, ${least} or more.`);
  };
}

export function parseOptions(): Options {
  const savers = Object.keys(STORAGES);
  return new Command("chaos")
    .description(
      "Drives background runs through crashes, freezes and restarts, and checks them against a ledger.",
    )
    .addOption(new Option("-s, --saver <names...>", "only these savers").choices(savers).default(savers))
    .addOption(
      new Option("-d, --dispatcher <names...>", "only these dispatchers")
        .choices(DISPATCHERS)
        .default(DISPATCHERS),
    )
    .addOption(
      new Option("--seed <number>", "decides the runs and the faults")
        .argParser(wholeNumber(0))
        .default(randomInt(1_000_000), "random"),
    )
    .option("-r, --runs <count>", "how many runs on each backend", wholeNumber(FEWEST_RUNS), 5000)
    .option("--no-fencing", "let stale writes through, which must fail")
    .option("--keep <directory>", "leave each backend's ledger there")
    .parse()
    .opts<Options>();
}
