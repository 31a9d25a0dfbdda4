import type { Attempt, LogEntry } from "@perdure/core/extend";
import type { Call } from "./report.ts";

/** A call's latest attempt. One that has `stopped` has paused or thrown, and is meant to run again once that is `stored`. */
interface Entry {
  readonly call: Call;
  readonly process: number;
  outcome: "running" | "returned" | "stopped";
  stored: boolean;
}

/** The call that an attempt is of, unless the code is Perdure's own: a wait, or the shell of a subgraph. */
export function callOf({ job, task, graph, runtime }: Attempt): Call | undefined {
  const { name, caller, path } = job;
  const { idempotencyKey } = runtime;
  if (caller) return /^__(sleep|signal)__/.test(name) ? undefined : { kind: "task", name, idempotencyKey };
  if (task.node.routers.some((router) => router.path === path))
    return { kind: "router", name, idempotencyKey };
  if (task.node.subgraph && !task.handling) return undefined;
  return { kind: graph.program.face ? "entrypoint" : "node", name, idempotencyKey };
}

/** Follows the calls of one trial across its processes, and tells those that a crash repeats from retries and resumes. */
export class CallLog {
  readonly repeats: Call[] = [];
  readonly #entries = new Map<string, Entry>();
  readonly #undoable = new Map<string, string>();
  #process = 0;

  /** Hears of a new process. What the last had not stored, it never will. */
  restart(): void {
    this.#process++;
  }

  /** Gives the function by which to say how the attempt ended. */
  begin(call: Call): (outcome: Entry["outcome"]) => void {
    const id = `${call.kind}/${call.idempotencyKey}`;
    const last = this.#entries.get(id);
    if (last && last.process !== this.#process && !(last.outcome === "stopped" && last.stored))
      this.repeats.push(call);
    const entry: Entry = { call, process: this.#process, outcome: "running", stored: false };
    this.#entries.set(id, entry);
    return (outcome) => {
      entry.outcome = outcome;
    };
  }

  uncommittedResults(): Call[] {
    return this.#unstored().flatMap(({ call, outcome }) => (outcome === "returned" ? call : []));
  }

  /** Notes what a commit that is being sent holds, and gives the function to call once it is stored. */
  sending(records: readonly LogEntry[]): () => void {
    const ended = this.#unstored();
    return () => {
      for (const entry of ended) entry.stored = true;
      for (const record of records) {
        if (record.t !== "undo") continue;
        if (record.name) this.#undoable.set(record.key, record.name);
        const undo = this.#entries.get(`undo/${record.key}`);
        if (undo && record.until) Object.assign(undo, { outcome: "stopped", stored: true });
      }
    };
  }

  /** A worker calls an undo as soon as it has heard that the attempt at it is committed. */
  heard(records: readonly LogEntry[]): void {
    for (const record of records) {
      if (record.t !== "undo" || !record.tries) continue;
      this.begin({ kind: "undo", name: this.nameOf(record.key), idempotencyKey: record.key });
    }
  }

  /** The task that a call which can be undone is of. */
  nameOf(key: string): string {
    return this.#undoable.get(key) ?? key;
  }

  #unstored(): Entry[] {
    return [...this.#entries.values()].filter(
      ({ process, outcome, stored }) => process === this.#process && outcome !== "running" && !stored,
    );
  }
}
