import type { Streamed } from "../engine/announcer.ts";
import type { Attempt } from "../engine/attempt.ts";
import { enterGraph } from "../engine/enter-graph.ts";
import { GraphRun, type Place } from "../engine/graph-run.ts";
import { Halted, idOf, type Job } from "../engine/job.ts";
import { outputOf } from "../engine/output.ts";
import type { Program } from "../engine/program.ts";
import { type Request, readRequest } from "../engine/request.ts";
import type { Invocation } from "../engine/run.ts";
import { runGraph } from "../engine/run-graph.ts";
import { namespaceOf } from "../engine/runtime.ts";

import { GraphError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import {
  attachmentOf,
  type Call,
  callsIn,
  callsOf,
  type Frame,
  journalAt,
  withoutTaskIds,
} from "../log/frame.ts";
import { decode } from "../values/decode.ts";
import { handBack } from "./hand-back.ts";

/**
 * Runs a graph under the attempt that calls it, in the same thread's log. As a node, it gives the update to
 * hand to its parent; called inside one, it gives its output.
 */
export function callGraph(
  program: Program,
  caller: Attempt,
  invocation: Invocation,
  input: unknown,
  asNode: boolean,
): Promise<unknown> {
  const { graph, task } = caller;
  const saved = program.checkpointer !== false;
  const perform = (job: Job): Promise<unknown> => runChild(program, job, invocation, input, asNode);
  task.childOutputs = (task.childOutputs ?? new Set()).add(program.plan.output);
  if (program.checkpointer === true && !graph.recorder) {
    throw new GraphError(
      "MISSING_CHECKPOINTER",
      `The subgraph in ${quote(task.name)} keeps its state, so the graph above it needs a checkpointer.`,
      { node: task.name },
    );
  }
  // Graphs with no name are told apart by their first node, should they be called together.
  const [firstNode] = program.plan.nodes.keys();
  return caller.openCalls().start({
    kind: saved ? "graph" : "unsaved",
    name: asNode ? "" : (program.name ?? ""),
    args: asNode ? undefined : [firstNode, input],
    stateful: program.checkpointer === true,
    last: asNode,
    perform,
  });
}

async function runChild(
  program: Program,
  job: Job,
  invocation: Invocation,
  input: unknown,
  asNode: boolean,
): Promise<unknown> {
  const { graph: parent, task } = job;
  const caller = job.caller as Attempt;
  const { run } = parent;
  const call = journalAt(caller.recorder?.frame, { task: task.slot, path: job.path }) as Call | undefined;
  const own = call?.child;
  const request: Request = own ? { kind: "continue" } : await readRequest(program, input, parent);
  const place = placeOf(program, job, call, asNode);
  const graph = new GraphRun(program, run, invocation, place);
  const streamed = call?.streamed && (decode(call.streamed[0]) as Streamed);
  for (const [event, namespace] of streamed ?? []) invocation.observer?.notify(event, namespace);
  graph.seed = idOf(job);
  invocation.stopper.follow(job.stopper);
  if (place.under) job.enrol?.();
  await enterGraph(graph, request);

  const stop = await runGraph(graph);
  // Its own reader hears the last of it before its caller goes on.
  if (invocation.observer && stop.status !== "done") await run.commit();
  if (stop.status === "paused" || (stop.status === "drained" && !invocation.stopper.stopped))
    throw new Halted(stop.status);
  const left = stop.failure !== undefined && invocation.observer?.satisfied === true;
  if (stop.failure && !left) throw stop.failure.error;
  // The code may build its result from them, so it must get them again when it replays this call.
  const updates = graph.announcer?.ownUpdates;
  if (updates?.length && graph.recorder && !streamed) {
    caller.record({
      id: job.path.at(-1) as string,
      state: "open",
      streamed: graph.recorder.encodeResult(updates, task.name),
    });
  }
  if (left) return undefined;
  if (graph.exits && !asNode) {
    caller.commands = [...(caller.commands ?? []), ...graph.exits];
    throw new Halted("drained");
  }
  return asNode ? handBack(graph) : outputOf(graph);
}

function placeOf(program: Program, job: Job, call: Call | undefined, asNode: boolean): Place {
  const { graph: parent, task, path } = job;
  const { recorder } = job.caller as Attempt;
  const saved = program.checkpointer !== false && recorder !== undefined;
  const common = { parent, handsTo: asNode ? parent.plan : undefined, saved };
  if (call?.child) return { ...common, ns: call.child.ns, frame: call.child.id };

  const above = recorder?.frame;
  const kept = program.checkpointer === true;
  const ns = call?.ns ?? nextNamespace(job, above, kept);
  if (!saved || !above) return { ...common, ns, frame: undefined };
  const under = attachmentOf(above, { task: task.slot, path }, ns, kept);
  return { ...common, ns, under, frame: kept ? keptFrame(parent, ns, task.name) : undefined };
}

function nextNamespace({ graph, task }: Job, above: Frame | undefined, kept: boolean): string {
  task.childCount ??= above
    ? [...callsOf(above, { task: task.slot })].filter(
        ({ frame, call }) => frame === above && (call.child || call.ns),
      ).length
    : 0;
  const nth = task.childCount++;
  const ns = namespaceOf(graph, task);
  return (kept ? withoutTaskIds(ns) : ns) + (nth > 0 ? `|${nth}` : "");
}

function keptFrame({ run }: GraphRun, ns: string, node: string): number | undefined {
  const frames = [...(run.session?.state.frames.values() ?? [])];
  const kept = frames.find((frame) => frame.kept && frame.ns === ns);
  if (kept && frames.some((frame) => [...callsIn(frame)].some(({ call }) => call.child === kept))) {
    throw new GraphError(
      "SUBGRAPH_BUSY",
      `The subgraph in ${quote(node)} has checkpointer: true, so it has one state, and was called twice in one step. Leave its checkpointer unset, or call it in turn.`,
      { node },
    );
  }
  return kept?.id;
}
