import type { Program } from "../engine/program.ts";
import type { Run } from "../engine/run.ts";
import type { Stop } from "../engine/stop.ts";
import { FORMAT_VERSION, type StartRecord } from "../log/records.ts";
import type { Session } from "./session.ts";
import { toStoredError } from "./stored-error.ts";

/** How a run relates to the one before it. See `StartRecord`. */
export interface Beginning {
  readonly after: number;
  readonly recovered?: StartRecord | undefined;
  readonly fresh?: boolean;
  readonly wake?: StartRecord["wake"];
}

function namesIn(values: unknown): string[] | undefined {
  if (typeof values !== "object" || values === null) return undefined;
  const names = Object.keys(values).filter((name) => name !== "thread_id" && !name.startsWith("checkpoint_"));
  return names.length > 0 ? names : undefined;
}

function flag(set: unknown): 1 | undefined {
  return set ? 1 : undefined;
}

export function startRun(
  { name, version }: Program,
  run: Run,
  session: Session,
  { after, recovered, fresh, wake }: Beginning,
): void {
  const { config, brakes } = run.root;
  session.header = { status: "running", wakeAt: null, graph: name ?? null, version };
  session.write({
    v: FORMAT_VERSION,
    t: "start",
    id: run.id,
    at: run.now,
    after,
    options: brakes,
    context: recovered ? recovered.context : namesIn(config.context),
    configurable: recovered ? recovered.configurable : namesIn(config.configurable),
    recovered: flag(recovered),
    fresh: flag(fresh),
    wake,
    exit: flag(config.durability === "exit"),
  });
}

/** Commits what is left along with the run's end, and releases the thread. A drained one is due at once. */
export function endRun(run: Run, session: Session, { status, failure }: Stop): Promise<void> | undefined {
  session.write({
    v: FORMAT_VERSION,
    t: "end",
    at: Date.now(),
    status,
    error: failure && toStoredError(failure.error),
  });
  session.header = { ...session.header, status, wakeAt: status === "drained" ? 0 : null };
  return run.finish(session.release());
}
