import { GraphError, type Runtime } from "@perdure/core";
import { type Attempt, attemptOf, callTask, type Session, WAIT } from "@perdure/core/extend";

/** One try at a wait, which is a task of Perdure's own. */
export interface Waiting {
  readonly attempt: Attempt;
  readonly session: Session;
  /** When the wait ends at the latest, by the saver's clock. It is settled the first time, and `Infinity` for never. */
  readonly until: number;
  /** Writes what it waits for to its journal, unless that has been done. */
  note(): void;
}

/**
 * Makes a wait as a task call, so that it is matched, committed and replayed as any other. `end` is when it is over at the
 * latest: a time, so many milliseconds from its first try, or never.
 */
export function waitAsTask(
  owner: string,
  end: Date | number | undefined,
  signal: string | undefined,
  wait: (waiting: Waiting) => Promise<unknown>,
): Promise<unknown> {
  const run = (_args: unknown[], runtime: Runtime): Promise<unknown> => {
    const attempt = attemptOf(runtime) as Attempt;
    const session = attempt.recorder?.session;
    if (session === undefined) {
      throw new GraphError(
        "MISSING_CHECKPOINTER",
        `${owner} has nowhere to keep the run while it waits. Give the graph a checkpointer.`,
        { node: attempt.task.name },
      );
    }
    const noted = attempt.entries().find(({ id }) => id === WAIT);
    const until = noted ? noted.until : typeof end === "number" ? session.clock.after(end) : end?.getTime();
    const note = (): void => void (noted || attempt.record({ id: WAIT, state: "open", until, signal }));
    return wait({ attempt, session, until: until ?? Infinity, note });
  };
  const sleeping = end instanceof Date ? "__sleep_until__" : "__sleep__";
  const name = signal === undefined ? sleeping : `__signal__:${signal}`;
  // With no arguments, waits are matched by their order alone, as their times are often computed anew on replay.
  return callTask({ name, source: undefined, run }, []);
}
