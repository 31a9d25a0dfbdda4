import { MemorySaver } from "@perdure/checkpoint-memory";
import { SqliteSaver } from "@perdure/checkpoint-sqlite";
import { Command, isInterrupted } from "@perdure/core";
import fc from "fast-check";
import { expect, test } from "vitest";
import { buildGraph, graphSpec } from "./random-graph.ts";

const SEED = Number(process.env.PERDURE_SEED ?? 20_270_102);
const SCALE = Number(process.env.PERDURE_SCALE ?? 1);
const CRASH = new Error("The process died.");
const INPUTS = [
  { tick: 1, own0: [{ rows: ["first"] }] },
  { tick: 1, prose: "again" },
];

/** Exact to the order of keys. The ids that messages are given differ between two threads, so they can be masked. */
const show = (value) =>
  JSON.stringify(value, function (key) {
    const item = this[key];
    if (typeof item === "string" || Array.isArray(item) || item?.constructor === Object) return item;
    if (item instanceof Map || item instanceof Set) return { [item.constructor.name]: [...item] };
    return Number.isInteger(item) && item !== 0
      ? item
      : `${item?.constructor.name} ${Object.is(item, -0) ? "-0" : item}`;
  });
const masked = (value) => show(value).replace(/[0-9a-f]{8}-[0-9a-f-]{27}/g, "id");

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

/** What a user would send next, going by the thread alone; `undefined` when both inputs have been served. */
async function nextCall(graph, config) {
  const { status, interrupts } = await graph.getState(config);
  if (status === "running") return null;
  if (interrupts.length > 0) return new Command({ resume: { [interrupts[0].id]: interrupts[0].value.nth } });
  if (status === "paused") return null;
  return INPUTS[
    (await historyOf(graph, config)).filter(({ metadata }) => metadata.source === "input").length
  ];
}

/** Drives a thread to its end through one crash, and checks the promises on the way. */
async function live(spec, saver, threadId, crashAt, after) {
  const config = { configurable: { thread_id: threadId }, recursionLimit: 100 };
  const life = { appends: 0 };
  const liveStates = new Map();
  const committed = new Set();
  const repeated = [];
  const startProcess = () =>
    buildGraph(
      spec,
      processOn(saver, life, crashAt, after),
      (key) => committed.has(key) && repeated.push(key),
    );
  let graph = startProcess();
  const pauses = new Set();
  for (
    let input = await nextCall(graph, config);
    input !== undefined;
    input = await nextCall(graph, config)
  ) {
    try {
      for await (const values of await graph.stream(input, { ...config, streamMode: "values" })) {
        // The first chunk of a call that continues is read from the log, and so proves nothing.
        if (!isInterrupted(values) && !liveStates.has(values.tick)) liveStates.set(values.tick, show(values));
      }
    } catch (error) {
      if (error !== CRASH) throw error;
      graph = startProcess();
    }
    const { status, tasks, metadata, interrupts } = await graph.getState(config);
    if (status === "paused") pauses.add(show([metadata.step, interrupts.map(({ value }) => value)]));
    for (const task of tasks) if (task.result !== undefined) committed.add(task.id);
  }

  const history = await historyOf(startProcess(), config);
  expect(repeated).toEqual([]);
  for (const { values, metadata } of history) {
    if (metadata.source === "loop" && liveStates.has(values.tick))
      expect(show(values)).toBe(liveStates.get(values.tick));
  }
  const story = history.map(({ values, next, metadata, tasks }) =>
    masked([metadata.step, next, values, tasks.map((task) => task.result)]),
  );
  return {
    appends: life.appends,
    story,
    pauses,
    unseen: history.filter(({ values }) => !liveStates.has(values.tick)).length,
  };
}

test.each([
  ["memory", () => new MemorySaver(), 30],
  ["SQLite", () => SqliteSaver.fromConnString(":memory:"), 8],
])(
  "on %s, a random graph that crashes at any append ends as it would have, and stored equals live",
  async (_name, open, graphs) => {
    let crashes = 0;
    await fc.assert(
      fc.asyncProperty(graphSpec, async (spec) => {
        const saver = open();
        const calm = await live(spec, saver, "calm", -1, false);
        // Only the state before the first input was never live.
        expect(calm.unseen).toBe(1);
        for (let at = 0; at < calm.appends; at++) {
          for (const after of [false, true]) {
            const crashed = await live(spec, saver, `${at} ${after}`, at, after);
            expect(crashed.story).toEqual(calm.story);
            expect(crashed.pauses).toEqual(calm.pauses);
            crashes++;
          }
        }
        await saver.end?.();
      }),
      { seed: SEED, numRuns: graphs * SCALE, endOnFailure: true },
    );
    expect(crashes).toBeGreaterThan(graphs * 10);
  },
  120_000 * SCALE,
);
