import { type Due, type Host, type Request, serve, stopAtDeadline, toInvocation } from "@perdure/core/extend";
import type { Order } from "../storage/entries.ts";
import { stageOrder } from "../storage/orders.ts";
import type { Floor } from "./floor.ts";
import { hookFor } from "./follow-up.ts";
import { QuietWatch } from "./quiet-watch.ts";
import { contextFor } from "./run-context.ts";
import type { Visit } from "./visit.ts";

/** Why and how a run goes on. */
export interface Stretch {
  readonly order: Order;
  readonly request: Request;
  /** The pending entry that calls for it, which goes with the commit that starts it and no sooner. */
  readonly consumes?: string;
  readonly crashes?: number;
  readonly due?: Due | undefined;
}

const NO_BRAKES = {
  recursionLimit: undefined,
  budget: undefined,
  deadline: undefined,
  interruptBefore: undefined,
  interruptAfter: undefined,
};

/** Runs a background run until it next stops, which gives the thread up. */
export async function runStretch(
  visit: Visit,
  floor: Floor,
  { order, request, consumes, crashes = 0, due }: Stretch,
): Promise<void> {
  const { hub, session, inbox } = visit;
  const { stallMs, maxRecoveries, hooks, stuckAfterMs } = hub.settings;
  const { program } = hub.catalog.require(order.graph);
  const { config: whole, context } = await contextFor(visit, order);
  // A run that has begun has its limits in the log, where a resume or a retry may have changed them.
  const unbraked = { ...whole, ...NO_BRAKES };
  // What has been staged so far holds even if the graph refuses the request.
  await visit.commit();
  if (consumes !== undefined) inbox.remove(consumes);
  stageOrder(session, { ...order, blocked: undefined });
  session.workLeft = inbox.hasMore || visit.wakeAt !== null;

  await floor.run(crashes >= maxRecoveries, async ({ control, draining }, share) => {
    const quiet = new QuietWatch(session, stuckAfterMs);
    const host: Host = {
      job: order.id,
      stallMs,
      draining,
      crashes,
      due,
      onProgress() {
        quiet.noteProgress();
        if (session.state.run?.moved) share();
      },
      needsFollowUp: (status) =>
        status === "failed" || status === "aborted" || hookFor(hooks, status) !== undefined,
    };
    const config = { ...(request.kind === "input" ? whole : unbraked), control };
    const invocation = {
      ...toInvocation({ program, config, caller: undefined }, config, context, session.stopper),
      host,
    };
    try {
      if (config.deadline !== undefined) stopAtDeadline(session.stopper, invocation.brakes.deadline);
      await serve(program, session, invocation, request);
    } finally {
      quiet.stop();
    }
  });
  visit.hasNews = true;
}
