import { hash } from "../engine/ids.ts";
import { idOf, type Job } from "../engine/job.ts";
import { GraphError } from "../errors/graph-error.ts";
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

const prints = new WeakMap<Undo, string>();

function printOf(undo: Undo): string {
  const print = prints.get(undo) ?? hash(String(undo)).slice(0, 12);
  prints.set(undo, print);
  return print;
}

/** Makes a task's `undo` known to this process. */
export function registerUndo(name: string, undo: Undo): void {
  known.set(name, (known.get(name) ?? new Map<string, Undo>()).set(printOf(undo), undo));
}

/** The very code that was recorded, or else the only one of that name, as after a deploy. */
export function findUndo(name: string, print: string): Undo | undefined {
  const candidates = known.get(name);
  return candidates?.get(print) ?? (candidates?.size === 1 ? [...candidates.values()][0] : undefined);
}

/** Commits that a call is about to be made, so that it is undone even if nobody learns how it went. */
export async function commitIntent(job: Job, undo: Undo, args: unknown[]): Promise<void> {
  const { run } = job.graph;
  const { name } = job;
  const print = printOf(undo);
  if (findUndo(name, print) !== undo) {
    throw new GraphError(
      "INVALID_GRAPH",
      `A later task is also named ${quote(name)}, and its undo has the same text, so that one would be called for this. Give each its own name, and define it once.`,
      { node: name },
    );
  }
  const stored = run.session?.encoder.encodeWhole(
    args,
    `The caller of the task ${quote(name)}`,
    "arguments",
    name,
  );
  // With an entry in its caller's journal, no other call can be given its key.
  job.enrol?.();
  if (run.session) run.session.singleUses++;
  run.session?.write({ v: FORMAT_VERSION, t: "undo", key: idOf(job), name, print, args: stored });
  await run.commit("sync");
}

export function noteResult(job: Job, result: unknown): void {
  const { session } = job.graph.run;
  const stored = session?.encoder.encodeWhole(result, `The task ${quote(job.name)}`, "result", job.name);
  session?.write({ v: FORMAT_VERSION, t: "undo", key: idOf(job), result: stored });
}
