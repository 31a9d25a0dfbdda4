import { parseOptions } from "./options.ts";
import { describeMachine, examineMachine } from "./report/machine.ts";
import { table } from "./report/table.ts";
import { Runner } from "./runner.ts";
import { background } from "./sections/background.ts";
import { growth } from "./sections/growth.ts";
import { scale } from "./sections/scale.ts";
import type { Row, Section } from "./sections/section.ts";
import { size } from "./sections/size.ts";
import { speed } from "./sections/speed.ts";

const SECTIONS: readonly Section[] = [speed, size, scale, background, growth];

const options = parseOptions(SECTIONS.flatMap(({ rowNames }) => rowNames));

function print(text: string): void {
  if (!options.json) console.log(`${text}\n`);
}

function label({ name, storage }: Row): string {
  return storage ? `${name} on ${storage}` : name;
}

function summarize(rows: readonly Row[]): string {
  const judged = rows.filter(({ met }) => met !== undefined);
  if (judged.length === 0) return "No target was judged.";
  const missed = judged.filter(({ met }) => !met).map(label);
  const score = `Targets met: ${judged.length - missed.length} of ${judged.length}.`;
  return missed.length === 0 ? score : `${score} MISSED: ${[...new Set(missed)].join(", ")}.`;
}

const runner = new Runner(options);
try {
  const machine = await examineMachine(runner);
  print(describeMachine(machine));
  const results: Record<string, Row[]> = {};
  for (const section of SECTIONS) {
    const rows: Row[] = [];
    for await (const row of section.measure(runner)) {
      rows.push(row);
      if (process.stderr.isTTY) process.stderr.write(".");
    }
    results[section.name] = rows;
    if (rows.length === 0) continue;
    if (process.stderr.isTTY) process.stderr.write("\n");
    print(`## ${section.heading}\n\n${table(section.columns, rows)}`);
  }
  const rows = Object.values(results).flat();
  if (rows.length === 0) {
    console.error(
      "No row matches these options. A workload may not run on the saver or side that was chosen.",
    );
    process.exitCode = 1;
  } else console.log(options.json ? JSON.stringify({ machine, ...results }, null, 2) : summarize(rows));
} finally {
  await runner.close();
}
