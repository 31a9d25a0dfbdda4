import { tmpdir } from "node:os";
import { Command, InvalidArgumentError, Option } from "commander";
import { SIDES, type Side } from "./libraries/library.ts";
import { STORAGES, type StorageName } from "./storage/storages.ts";

export interface Options {
  readonly workload?: readonly string[];
  readonly saver?: readonly StorageName[];
  readonly side?: Side;
  readonly rounds?: number;
  readonly dir: string;
  readonly json?: true;
  readonly profile?: string;
  readonly quick?: true;
}

function parseCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number, 1 or more.");
  return Number(text);
}

/** Reads the command line. `names` are the rows that `--workload` may choose. */
export function parseOptions(names: readonly string[]): Options {
  return new Command("bench")
    .description("Measures Perdure beside LangGraph.js.")
    .addOption(new Option("-w, --workload <names...>", "only these rows").choices(names))
    .addOption(new Option("-s, --saver <names...>", "only these savers").choices(Object.keys(STORAGES)))
    .addOption(new Option("--side <name>", "only this library").choices(SIDES))
    .option("-r, --rounds <count>", "the least number of timed rounds", parseCount)
    .option("--dir <directory>", "where database files are made", tmpdir())
    .option("--json", "print JSON, with every round's time, in place of tables")
    .addOption(
      new Option("--profile <directory>", "write a CPU profile of each Perdure cell there").conflicts(
        "quick",
      ),
    )
    .option("--quick", "tiny sizes and one round, to check that the benchmark works")
    .parse()
    .opts<Options>();
}
