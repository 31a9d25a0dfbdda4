import { requireAttempt } from "../engine/ambient-access.ts";
import { Halted, idOf } from "../engine/job.ts";
import { Cacheable, type Policies, runJob } from "../engine/run-job.ts";
import { attemptOf, type Runtime } from "../engine/runtime.ts";
import { quote } from "../errors/wording.ts";
import type { Timeout } from "../policies/timeout.ts";
import { commitIntent, noteResult, type Undo } from "../policies/undo.ts";
import { copyValue } from "../values/copy-value.ts";

/** A function whose calls are recorded. */
export interface TaskDefinition extends Policies {
  readonly name: string;
  readonly timeout?: Timeout | undefined;
  /** What the cache knows it by. */
  readonly source: unknown;
  /** It must have been given to `registerUndo`. */
  readonly undo?: Undo | undefined;
  run(args: unknown[], runtime: Runtime): unknown;
}

/**
 * Calls a task from the node, entrypoint or task that `runtime` belongs to, or else from the one that is
 * running. With a `key`, the call is known by that and not by its order.
 */
export function callTask(
  definition: TaskDefinition,
  args: unknown[],
  key?: string,
  runtime?: Runtime<unknown, unknown>,
): Promise<unknown> {
  const { name, timeout, undo } = definition;
  const attempt = attemptOf(runtime) ?? requireAttempt(`The task ${quote(name)}`);
  const { announcer } = attempt.graph;
  let cached = false;
  return attempt.openCalls().start({
    kind: "task",
    name,
    key,
    args,
    timeout,
    async perform(job) {
      announcer?.started(idOf(job), name, args, true);
      try {
        if (undo) await commitIntent(job, undo, args);
        const result = await runJob(
          job,
          { code: definition.run, input: () => args, identity: [definition.source, () => args] },
          definition,
        );
        if (!(result instanceof Cacheable)) return result;
        cached = result.hit;
        if (result.keep) await job.stopper.race(result.keep());
        return result.value;
      } catch (error) {
        announcer?.halted(idOf(job), name, error instanceof Halted ? undefined : { error });
        throw error;
      }
    },
    onResult(job, result, replayed) {
      if (undo && !replayed) noteResult(job, result);
      for (const event of announcer?.resultEvents(
        () => idOf(job),
        name,
        () => copyValue(result),
        cached || replayed,
      ) ?? []) {
        announcer?.emit(event);
      }
    },
  });
}
