import { quote } from "@perdure/core/extend";
import type { EndState } from "./options.ts";

/** A moment at which the process died. */
export interface CrashPoint {
  /** Counts from 1. */
  readonly commit: number;
  /** `"after"` is once the commit is stored, and before the process has heard so. */
  readonly side: "before" | "after";
  /** Such as `before commit 3 (the result of node "pay")`. */
  readonly description: string;
}

/** One call of the user's code. */
export interface Call {
  readonly kind: "node" | "router" | "entrypoint" | "task" | "undo";
  /** For a router, that of the node which it follows. */
  readonly name: string;
  readonly idempotencyKey: string;
}

/** A call that a crash made run a second time, under the same key. */
export interface Repeat extends Call {
  readonly crashPoint: CrashPoint;
}

/** What a crash test that has passed has found. */
export interface CrashReport<Graph> {
  /** How the undisturbed run ended. */
  readonly end: EndState<Graph>;
  /** One for each trial. */
  readonly crashPoints: CrashPoint[];
  readonly repeats: Repeat[];
  /** The same in words, for printing. */
  readonly summary: string;
}

export function describeCall({ kind, name }: Call): string {
  return `${{ node: kind, task: kind, entrypoint: kind, router: "the router after", undo: "the undo of" }[kind]} ${quote(name)}`;
}

export function describeRepeat(call: Call): string {
  return `${describeCall(call)} ran twice, with the key ${call.idempotencyKey}`;
}

export function summarize(crashPoints: readonly CrashPoint[], repeats: readonly Repeat[]): string {
  return [
    `The run ended the same after each of ${crashPoints.length} crashes.`,
    ...repeats.map((repeat) => `Crash ${repeat.crashPoint.description}: ${describeRepeat(repeat)}.`),
  ].join("\n");
}
