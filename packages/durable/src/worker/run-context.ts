import { GraphError, type RunConfig } from "@perdure/core";
import { decode, isRecord, mergeConfigs, quoteAll, readContext } from "@perdure/core/extend";
import type { Order, OrderConfig } from "../storage/entries.ts";
import { stageOrder } from "../storage/orders.ts";
import { LeaveAlone, type Visit } from "./visit.ts";

/** The config of a run on this worker, and its context as the graph's schema gives it. */
export async function contextFor(
  visit: Visit,
  order: Order,
): Promise<{ config: RunConfig; context: unknown }> {
  const { hub, threadId } = visit;
  const { program, defaults = {} } = hub.catalog.require(order.graph);
  const { context: supply, store } = hub.settings;
  let own: unknown;
  try {
    own =
      typeof supply === "function"
        ? await visit.guard("context", () => supply({ graph: program.name, threadId }))
        : supply;
  } catch (error) {
    visit.session.stopper.throwIfStopped();
    throw new LeaveAlone(error);
  }
  const given =
    order.config === undefined
      ? await standInFor(visit, order, own, defaults)
      : (decode(order.config) as OrderConfig);
  const configurable = { ...given.configurable, thread_id: threadId };
  const context = [defaults.context, own, given.context].reduce(layOver);
  // The worker decides how a run is stopped and when it commits.
  const { signal: _signal, durability: _durability, ...lasting } = defaults;
  const config = mergeConfigs(lasting, { ...given, context, configurable, store });
  try {
    const read = readContext(program.plan, config);
    return {
      config,
      context: (read instanceof Promise ? await visit.guard("context", () => read) : read).value,
    };
  } catch (error) {
    visit.session.stopper.throwIfStopped();
    // Unless the run brought a context of its own, the fault is this worker's, and the run must wait for a better one.
    throw given.context === undefined ? new LeaveAlone(error) : error;
  }
}

function layOver(under: unknown, over: unknown): unknown {
  return isRecord(under) && isRecord(over) ? { ...under, ...over } : (over ?? under);
}

/** A plain call stored only the names in its context and `configurable`. The worker's context must have them all. */
async function standInFor(
  visit: Visit,
  order: Order,
  own: unknown,
  defaults: RunConfig,
): Promise<OrderConfig> {
  const { context = [], configurable = [] } = visit.session.state.run?.start ?? {};
  const supplied = Object(own) as Record<string, unknown>;
  const lacks = (names: string[], fallback: unknown): string[] =>
    names.filter((name) => !(name in supplied || name in Object(fallback)));
  const missing = [...lacks(context, defaults.context), ...lacks(configurable, defaults.configurable)];
  if (missing.length === 0) {
    return {
      configurable: Object.fromEntries(
        configurable.filter((name) => name in supplied).map((name) => [name, supplied[name]]),
      ),
    };
  }
  const blocked = `The run was given ${quoteAll(missing)} in its context or configurable. Start a worker whose context has that.`;
  if (order.blocked === undefined) stageOrder(visit.session, { ...order, blocked });
  throw new LeaveAlone(new GraphError("CONTEXT_MISSING", blocked));
}
