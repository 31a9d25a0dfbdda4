import { Command, isInterrupted } from "@perdure/core";
import fc from "fast-check";
import { expect, test } from "vitest";
import { backends } from "../support/backends.js";
import { onEachSaver } from "../support/savers.ts";
import { graphSpec } from "./graph-spec.ts";
import { buildGraph } from "./random-graph.ts";
import { masked, show } from "./show.ts";

const SEED = Number(process.env.PERDURE_SEED ?? 20_270_102);
const SCALE = Number(process.env.PERDURE_SCALE ?? 1);
const CRASH = new Error("The process died.");
const INPUTS = [
  { inputs: 1, tick: 1, own0: [{ rows: ["first"] }] },
  { inputs: 2, tick: 1, prose: "again" },
];
/** Each append of a graph is a run of its own, so the cost grows with the square. */
const MOST_APPENDS = 60;

/** The saver as one process sees it, which dies just before or just after its append number `at`. */
function processOn(saver, life, at, after) {
  return {
    claim: (request) => saver.claim(request),
    release: (request) => saver.release(request),
    renew: (leases) => saver.renew(leases),
    read: (request) => saver.read(request),
    async append(request) {
      if (life.appends++ !== at) return saver.append(request);
      if (after) await saver.append(request);
      throw CRASH;
    },
  };
}

async function historyOf(graph, config) {
  const history = [];
  for await (const snapshot of graph.getStateHistory(config)) history.unshift(snapshot);
  return history;
}

/** What the user does next, going by the thread alone: a call's input and config, `"update"`, or nothing more. */
async function nextMove(spec, graph, config) {
  const { status, interrupts, values } = await graph.getState(config);
  if (status === "running") return [null, config];
  const history = await historyOf(graph, config);
  const made = (source) => history.some(({ metadata }) => metadata.source === source);
  if (status === "paused" && spec.updatesState && !made("update")) return "update";
  const [first] = interrupts.toSorted((a, b) => (show(a.value) < show(b.value) ? -1 : 1));
  if (first) return [new Command({ resume: { [first.id]: first.value.nth } }), config];
  if (status === "paused") return [null, config];
  if ((values.inputs ?? 0) < INPUTS.length && !made("fork")) return [INPUTS[values.inputs ?? 0], config];
  if (spec.forksAt === null || made("fork") || spec.durability === "exit") return undefined;
  return [null, { ...config, ...history[spec.forksAt % (history.length - 1)].config }];
}

/** Drives a thread to its end through one crash, and checks the promises on the way. */
async function live(spec, saver, threadId, crashAt, after) {
  const config = { configurable: { thread_id: threadId }, recursionLimit: 100, durability: spec.durability };
  const life = { appends: 0 };
  const [committed, repeated, pauses] = [new Set(), [], new Set()];
  const watch = {
    ran: (key) => committed.has(key) && repeated.push(key),
    returned: (key) => spec.durability === "sync" && committed.add(key),
  };
  const startProcess = () => buildGraph(spec, processOn(saver, life, crashAt, after), watch);
  const [beforeFork, afterFork] = [new Map(), new Map()];
  let [graph, liveStates] = [startProcess(), beforeFork];

  for (let move = await nextMove(spec, graph, config); move; move = await nextMove(spec, graph, config)) {
    if (crashAt < 0 && life.appends > MOST_APPENDS) return undefined;
    try {
      if (move === "update") await graph.updateState(config, { tick: 1000, prose: "edited" }, "n0");
      else {
        if (move[1].configurable.checkpoint_id) liveStates = afterFork;
        for await (const values of await graph.stream(move[0], { ...move[1], streamMode: "values" })) {
          // The first chunk of a call that continues is read from the log, and so proves nothing.
          if (!isInterrupted(values) && !liveStates.has(values.tick))
            liveStates.set(values.tick, show(values));
        }
      }
    } catch (error) {
      // Questions name their step, which an update moves on, so an answer from before it is rightly refused.
      const outdated =
        error.code === "QUESTION_CHANGED" && (await graph.getState(config)).metadata.source === "update";
      if (error !== CRASH && !outdated) throw error;
      graph = startProcess();
      // What was streamed ahead of its commit may be made again, with other ids.
      if (!outdated && spec.durability !== "sync") liveStates.clear();
    }
    const { status, tasks, metadata, interrupts } = await graph.getState(config);
    if (status === "paused")
      pauses.add(show([metadata.step, interrupts.map(({ value }) => show(value)).sort()]));
    for (const task of tasks) if (task.result !== undefined) committed.add(task.id);
  }

  const history = await historyOf(startProcess(), config);
  const fork = history.findIndex(({ metadata }) => metadata.source === "fork");
  let compared = 0;
  expect(repeated).toEqual([]);
  history.forEach(({ values, metadata }, at) => {
    const seen = (fork >= 0 && at >= fork ? afterFork : beforeFork).get(values.tick);
    if (metadata.source === "loop" && (seen || crashAt < 0))
      expect(show(values), `step ${metadata.step}`).toBe(seen);
    if (seen) compared++;
  });
  const story = history.map(({ values, next, metadata, tasks }) =>
    masked([metadata.step, next, values, tasks.map((task) => task.result)]),
  );
  return { appends: life.appends, story, pauses, compared };
}

onEachSaver("a random graph that crashes at any append", (open, locate) => {
  test("ends as it would have, and stored equals live", { timeout: 120_000 * SCALE }, async () => {
    const { backend } = locate();
    const graphs = backend === "memory" ? 24 : 6;
    const seed = SEED + backends.findIndex(({ name }) => name === backend);
    const saver = await open();
    let [tried, crashes, compared] = [0, 0, 0];
    await fc.assert(
      fc.asyncProperty(graphSpec, async (spec) => {
        const calm = await live(spec, saver, `${++tried} calm`, -1, false);
        fc.pre(calm !== undefined && calm.appends <= MOST_APPENDS);
        for (let at = 0; at < calm.appends; at++) {
          for (const after of [false, true]) {
            const crashed = await live(spec, saver, `${tried} ${at} ${after}`, at, after);
            expect(crashed.story, `a crash ${after ? "after" : "before"} append ${at}`).toEqual(calm.story);
            expect(crashed.pauses).toEqual(calm.pauses);
            crashes++;
            compared += crashed.compared;
          }
        }
      }),
      { seed, numRuns: graphs * SCALE, endOnFailure: true, timeout: 60_000 },
    );
    expect(crashes).toBeGreaterThan(graphs * 10);
    expect(compared).toBeGreaterThan(crashes * 2);
  });
});
