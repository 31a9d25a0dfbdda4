import { unwrapped } from "../engine/apply-writes.ts";
import { type Program, programAt } from "../engine/program.ts";
import { callsIn, isFinished } from "../log/frame.ts";
import type { ThreadState } from "../log/thread-state.ts";
import { migrateState } from "../policies/migration.ts";
import { storedNode, storedTasks } from "./restore.ts";

/** Refuses a run, before it changes anything, if a subgraph that is under way and declared by its node cannot go on. */
export function refuseChangedSubgraphs(root: Program, { frame, frames }: ThreadState): void {
  for (const { call } of frame && frames.size > 1 ? callsIn(frame, true) : []) {
    const child = call.state === "open" ? call.child : undefined;
    const [program] = (child && programAt(root, child.ns)) ?? [];
    if (!child || !program) continue;
    if (child.version !== program.version) unwrapped(() => migrateState(program, child, true));
    for (const { name, progress } of storedTasks(child))
      storedNode(program.plan, name, !isFinished(progress));
  }
}
