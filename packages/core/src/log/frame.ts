import type { Tree } from "../values/tree.ts";
import type { Call, FramePosition, StoredError, StoredResult, StoredTarget } from "./records.ts";

/** What the log knows of one task of the step that is under way. Its values are whole, not patches. */
export interface TaskProgress {
  result: StoredResult | undefined;
  error: StoredError | undefined;
  /** It asked a question, and has had no answer since. */
  waiting: boolean;
  calls: Map<string, Call> | undefined;
}

/** A graph at a checkpoint, with all that has happened in the step after it. */
export interface Frame extends FramePosition {
  readonly threadId: string;
  values: Map<string, Tree>;
  /** Values that finished tasks changed in place, which their step's reducers must start from. */
  drift: Map<string, Tree> | undefined;
  next: StoredTarget[];
  /** By the task's place in `next`. */
  progress: (TaskProgress | undefined)[];
}

export function progressOf(frame: Frame, slot: number): TaskProgress {
  frame.progress[slot] ??= { result: undefined, error: undefined, waiting: false, calls: undefined };
  return frame.progress[slot];
}

export function nameOf(target: StoredTarget): string {
  return typeof target === "string" ? target : target[0];
}

/** A task's questions that still need an answer. */
export function openCalls(progress: TaskProgress | undefined): Call[] {
  if (progress?.calls === undefined || progress.result?.goto !== undefined) return [];
  return [...progress.calls.values()].filter((call) => call.state === "open");
}

/**
 * A checkpoint's id: its record's number, by which it is found and sorted, and part of the seed, which tells
 * it from the same number in a thread that was deleted and made again.
 */
export function checkpointId(seq: number, seed: string): string {
  return `${seq.toString(16).padStart(8, "0")}-0000-8000-8000-${seed.slice(-12)}`;
}

/** The record number in a checkpoint's id, or `NaN`. */
export function seqOf(id: string): number {
  return /^[0-9a-f]{8}-/.test(id) ? Number.parseInt(id, 16) : Number.NaN;
}
