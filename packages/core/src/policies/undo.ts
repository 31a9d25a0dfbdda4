import { hash } from "../engine/ids.ts";
import { idOf, type Job } from "../engine/job.ts";
import { quote } from "../errors/wording.ts";
import { FORMAT_VERSION } from "../log/records.ts";

/** The call of a task that is to be undone. Unless it `finished`, it failed or was cut off, and may or may not have acted. */
export type UndoneCall<Args extends unknown[] = unknown[], Result = unknown> = {
  readonly args: Args;
  /** The key that the call itself had. */
  readonly idempotencyKey: string;
  /** The run's context, as the worker has it. */
  readonly context: unknown;
  /** Aborts if the undoing takes too long, or the worker loses the thread. */
  readonly signal: AbortSignal;
} & (
  | { readonly finished: true; readonly result: Result }
  | { readonly finished: false; readonly result?: undefined }
);

export type Undo = (call: UndoneCall) => unknown;

/** By the task's name, and then by the code's text, as two tasks may share a name. */
const known = new Map<string, Map<string, Undo>>();

/** Makes a task's `undo` known to this process, and gives what tells it from others of that name. */
export function registerUndo(name: string, undo: Undo): string {
  const print = hash(String(undo)).slice(0, 12);
  known.set(name, (known.get(name) ?? new Map<string, Undo>()).set(print, undo));
  return print;
}

/** The very code that was recorded, or else the only one of that name, as after a deploy. */
export function findUndo(name: string, print: string): Undo | undefined {
  const candidates = known.get(name);
  return candidates?.get(print) ?? (candidates?.size === 1 ? [...candidates.values()][0] : undefined);
}

/** Commits that a call is about to be made, so that it is undone even if nobody learns how it went. */
export async function commitIntent(job: Job, print: string, args: unknown[]): Promise<void> {
  const { run } = job.graph;
  const { name } = job;
  const stored = run.session?.encoder.encodeWhole(
    args,
    `The caller of the task ${quote(name)}`,
    "arguments",
    name,
  );
  // With an entry in its caller's journal, no other call can be given its key.
  job.enrol?.();
  run.session?.write({ v: FORMAT_VERSION, t: "undo", key: idOf(job), name, print, args: stored });
  await run.commit("sync");
}

export function noteResult(job: Job, result: unknown): void {
  const { session } = job.graph.run;
  const stored = session?.encoder.encodeWhole(result, `The task ${quote(job.name)}`, "result", job.name);
  session?.write({ v: FORMAT_VERSION, t: "undo", key: idOf(job), result: stored });
}
