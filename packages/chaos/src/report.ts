import type { Verdict } from "./checks/judge.ts";

const EXAMPLES = 5;

const count = (value: number): string => value.toLocaleString("en-US");
const seconds = (ms: number | undefined): string =>
  ms === undefined ? "none" : `${(ms / 1000).toFixed(1)} s`;

function cellsOf({ figures, violations }: Verdict): Record<string, string> {
  const { takeoverMs } = figures;
  return {
    Runs: count(figures.runs),
    Steps: count(figures.steps),
    Kills: count(figures.kills),
    Freezes: count(figures.freezes),
    "Database restarts": count(figures.databaseRestarts),
    "Queue restarts": count(figures.queueRestarts),
    "Dropped jobs": count(figures.droppedJobs),
    "Doubled jobs": count(figures.doubledJobs),
    Takeovers: count(figures.takeovers),
    "Refused stale writes": count(figures.refusedWrites),
    "Steps repeated before their commit": count(figures.repeatedSteps),
    "Time to take over, median": seconds(takeoverMs[takeoverMs.length >> 1]),
    "Time to take over, longest": seconds(takeoverMs.at(-1)),
    Violations: count(violations.length),
    Duration: seconds(figures.durationMs),
  };
}

/** A Markdown table with a column for each backend. */
export function formatTable(verdicts: ReadonlyMap<string, Verdict>): string {
  const cells = [...verdicts.values()].map(cellsOf);
  const columns = [
    ["", ...Object.keys(cells[0] ?? {})],
    ...[...verdicts.keys()].map((title, index) => [title, ...Object.values(cells[index] ?? {})]),
  ].map((column, index) => {
    const width = Math.max(...column.map((cell) => cell.length));
    const padded = column.map((cell) => (index === 0 ? cell.padEnd(width) : cell.padStart(width)));
    return padded.toSpliced(1, 0, (index === 0 ? "-" : ":").padStart(width, "-"));
  });
  return (columns[0] ?? [])
    .map((_, row) => `| ${columns.map((column) => column[row]).join(" | ")} |`)
    .join("\n");
}

/** The first few violations of each promise. */
export function formatViolations({ violations }: Verdict): string {
  return [...new Set(violations.map(({ of }) => of))]
    .flatMap((promise) => {
      const all = violations.filter(({ of }) => of === promise);
      return [
        `- Violations of "${promise}": ${count(all.length)}`,
        ...all.slice(0, EXAMPLES).map(({ detail }) => `  - ${detail}`),
      ];
    })
    .join("\n");
}
