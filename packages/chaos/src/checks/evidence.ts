import type { Saver } from "@perdure/checkpoint";
import type { RunInfo } from "@perdure/durable";
import type { Connection } from "../backends/connect.ts";
import type { Fault } from "../faults/plan-faults.ts";
import { type Line, linesOf } from "../ledger/events.ts";
import type { Story } from "../workload/plan-runs.ts";

/** What the runtime says of a run in the end. */
export interface Outcome {
  readonly status: RunInfo["status"] | "unreadable";
  readonly marks?: readonly string[] | undefined;
  readonly error?: string | undefined;
}

/** All that the checks go by. */
export interface Evidence {
  readonly stories: readonly Story[];
  readonly faults: readonly Fault[];
  readonly lines: readonly Line[];
  /** The marks in the user's table. */
  readonly rows: readonly string[];
  /** Each thread's records as they are stored, as plain text. */
  readonly logs: ReadonlyMap<string, readonly string[]>;
  readonly outcomes: ReadonlyMap<string, Outcome>;
}

async function readLog(saver: Saver, threadId: string): Promise<string[]> {
  const log: string[] = [];
  for (;;) {
    const page = await saver.read({ threadId, from: log.length + 1, limit: Infinity });
    log.push(...(page?.records ?? []).map(({ data }) => data));
    if (!page?.records.length || log.length >= page.header.head) return log;
  }
}

/** Adds what is stored, once no worker is left to change it. */
export async function gatherEvidence(
  known: Omit<Evidence, "logs" | "outcomes">,
  { saver, runtime }: Connection,
): Promise<Evidence> {
  const [logs, outcomes] = [new Map<string, string[]>(), new Map<string, Outcome>()];
  const accepted = linesOf(known.lines, "accepted").values();
  const readSome = async (): Promise<void> => {
    for (const { run, thread, id } of accepted) {
      logs.set(thread, await readLog(saver, thread));
      try {
        const { status, output, error } = await (await runtime.getRun<Outcome>(thread, id)).status();
        outcomes.set(run, { status, marks: output?.marks, error: error?.message });
      } catch (error) {
        outcomes.set(run, { status: "unreadable", error: String(error) });
      }
    }
  };
  await Promise.all(Array.from({ length: 8 }, readSome));
  return { ...known, logs, outcomes };
}
