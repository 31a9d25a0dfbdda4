import type { AppendRequest } from "@perdure/checkpoint";
import { type LogEntry, quote } from "@perdure/core/extend";
import type { CallLog } from "./call-log.ts";
import { describeCall } from "./report.ts";

const ENDS = {
  done: "the end of the run",
  paused: "the pause",
  sleeping: "the start of a wait",
  failed: "the failure of the run",
  aborted: "the cancel",
  drained: undefined,
};

/** A record is a line of JSON, which its long texts may follow. */
export function recordsOf({ records }: AppendRequest): LogEntry[] {
  return records.map((record) => JSON.parse(record.split("\n", 1)[0] as string));
}

/** Says what a commit holds. */
export function describeCommit(records: readonly LogEntry[], calls: CallLog): string {
  const parts = [
    ...calls.uncommittedResults().map((call) => `the result of ${describeCall(call)}`),
    ...records.flatMap((record) => describeRecord(record, calls) ?? []),
  ];
  if (parts.length > 0) return [...new Set(parts)].join(", ");
  return records.every(({ t }) => t === "upkeep") ? "the worker's own notes" : "the run's progress";
}

function describeRecord(record: LogEntry, calls: CallLog): string | undefined {
  switch (record.t) {
    case "start":
      return record.fresh ? "the input" : "that the run goes on";
    case "end":
      return ENDS[record.status];
    case "charge":
      return "a charge";
    case "halt":
      return record.handling && "that an error handler takes over";
    case "call":
      if (record.tries) return "a failed attempt";
      if (record.state === "failed") return "a call's error";
      if (record.state !== "done") return undefined;
      if (record.at !== undefined) return record.by === "__timeout__" ? "a question's timeout" : "an answer";
      return /__(sleep|signal)__/.test(record.id) ? "the end of a wait" : undefined;
    case "undo": {
      const name = quote(record.name ?? calls.nameOf(record.key));
      if (record.name) return `the intent to call task ${name}`;
      if (record.over) return `that task ${name} is undone`;
      return record.tries ? `the intent to undo task ${name}` : undefined;
    }
    default:
      return undefined;
  }
}
