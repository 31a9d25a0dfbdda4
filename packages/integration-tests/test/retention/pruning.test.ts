import { MemorySaver } from "@perdure/checkpoint-memory";
import { Command, interrupt, SaverError } from "@perdure/core";
import { pruneThread, pruneThreads } from "@perdure/core/retention";
import { entrypoint, task } from "@perdure/functional";
import { expect, test, vi } from "vitest";
import { collect, rejection } from "../support/async.ts";
import { chain, logs, loop, onThread, parallel, resume, THREAD_ID, thread } from "../support/graphs.ts";
import { intercept } from "../support/intercept.js";
import { onEachSaver } from "../support/savers.ts";
import { headerOf, observe, refusal, rewriteRecord } from "../support/storage.ts";
import { allText, asking, crashRun, dueIds, historyOf, startHeldRun } from "./fixtures.ts";

const long = { ...thread, recursionLimit: 100_000 };
const draft = (name) => `<${name}>`.repeat(60);
const draftsIn = async (saver) => [...new Set((await allText(saver)).match(/<\w+>/g))];
const drafting = (turns, checkpointer) =>
  loop(turns, ({ count }) => ({ value: draft(count) }), { checkpointer });

onEachSaver("pruning a thread", (open) => {
  test("keeps the last checkpoints as they were, and nothing of the others", async () => {
    const saver = await open();
    const graph = drafting(200, saver);
    await graph.invoke({}, long);
    const [history, before, header] = [await historyOf(graph), await allText(saver), await headerOf(saver)];
    expect(await pruneThread(saver, THREAD_ID, { keep: 202 })).toBe(false);
    expect(await pruneThread(saver, "no such thread", { keep: 1 })).toBe(false);
    expect(await pruneThread(saver, THREAD_ID, { keep: 3 })).toBe(true);

    expect(await historyOf(graph)).toEqual(history.slice(0, 3));
    const after = await allText(saver);
    expect(after.length).toBeLessThan(before.length / 20);
    expect(await draftsIn(saver)).toEqual(["<197>", "<198>", "<199>"]);
    expect(await headerOf(saver)).toMatchObject({ updatedAt: header.updatedAt, leaseExpiresAt: null });
    for (const { config } of [history[3], history[100], history.at(-1)]) {
      for (const call of [graph.getState, (at) => graph.invoke(null, at), (at) => graph.updateState(at, {})])
        expect(await rejection(call.call(graph, config))).toMatchObject({ code: "CHECKPOINT_PRUNED" });
    }
    expect(await collect(graph.getStateHistory(thread, { before: history[2].config }))).toEqual([]);
    expect(await graph.invoke(null, history[2].config)).toMatchObject({ count: 200 });
  });

  test("leaves nothing of the pruned checkpoint that a surviving fork began at", async () => {
    const saver = await open();
    const graph = drafting(5, saver);
    await graph.invoke({}, thread);
    await graph.updateState((await historyOf(graph))[3].config, { value: "redacted" });
    const history = await historyOf(graph);
    await pruneThread(saver, THREAD_ID, { keep: 2 });
    expect(await historyOf(graph)).toEqual(history.slice(0, 2));
    expect(await draftsIn(saver)).toEqual(["<4>"]);
  });

  test("keeps a value that a later record refers to, and not the ones beside it", async () => {
    const checkpointer = await open();
    const graph = parallel({ ask: () => ({ log: [interrupt("Go on?")] }) }, { checkpointer });
    await graph.invoke({}, thread);
    for (const value of [[draft("kept"), draft("beside")], draft("gone"), "short", draft("kept")])
      await graph.invoke(new Command({ update: { value } }), thread);
    const history = await historyOf(graph);
    await pruneThread(checkpointer, THREAD_ID, { keep: 2 });
    expect(await historyOf(graph)).toEqual(history.slice(0, 2));
    expect(await draftsIn(checkpointer)).toEqual(["<kept>"]);
    expect(await graph.invoke(resume("yes"), thread)).toEqual({ log: ["yes"], value: draft("kept") });
  });

  test("a paused subgraph can still be read by id and resumed, under the same key", async () => {
    const [checkpointer, keys] = [await open(), []];
    const graph = chain({ first: logs("first"), child: asking(undefined, keys) }, { checkpointer });
    await graph.invoke({}, thread);
    await graph.updateState(thread, null);
    const before = await graph.getState(thread, { subgraphs: true });
    await pruneThread(checkpointer, THREAD_ID, { keep: 1 });
    expect(await graph.getState(thread, { subgraphs: true })).toEqual(before);
    const { config, values } = before.tasks[0].state;
    expect(await graph.getState(config)).toMatchObject({ config, values });
    expect((await graph.invoke(resume("yes"), thread)).log).toEqual(["first", "a", "yes", "z"]);
    expect(keys).toEqual([keys[0], keys[0]]);
  });

  test("finished tasks are not run again, and what was spent still counts", async () => {
    const checkpointer = await open();
    const body = vi.fn((n) => n * 2);
    const double = task("double", body);
    const flow = entrypoint({ name: "flow", checkpointer }, async (n) => [
      await double(n),
      interrupt("Go on?"),
    ]);
    for (const n of [1, 2]) await flow.invoke(n, thread);
    expect(await pruneThread(checkpointer, THREAD_ID, { keep: 1 })).toBe(true);
    expect(await flow.invoke(resume("yes"), thread)).toEqual([4, "yes"]);
    expect(body).toHaveBeenCalledTimes(2);

    const spender = loop(9, (_state, runtime) => void runtime.charge({ tokens: 10 }), { checkpointer });
    const config = onThread("spender");
    await rejection(spender.invoke({}, { ...config, budget: { tokens: 45 } }));
    const before = await spender.getState(config);
    await pruneThread(checkpointer, "spender", { keep: 1 });
    expect(await spender.getState(config)).toEqual(before);
    expect(await rejection(spender.invoke(null, config))).toMatchObject({ code: "BUDGET_EXCEEDED" });
  });

  test("a running thread is left alone, and a crashed one stays due and can be rolled back", async () => {
    const saver = await open();
    const graph = chain({ a: logs("a"), b: logs("b") }, { checkpointer: saver });
    for (const id of [THREAD_ID, "running", "damaged", "idle"])
      await graph.invoke({ log: ["first"] }, onThread(id));
    const { finish } = await startHeldRun(await open(), "running");
    await crashRun(saver);
    await rewriteRecord(saver, 3, "not a record", "damaged");
    const report = await pruneThreads(saver, { keep: 1 });
    expect({ ...report, busy: report.busy.sort() }).toEqual({
      changed: 1,
      busy: ["running", THREAD_ID],
      failed: [{ threadId: "damaged", error: expect.objectContaining({ code: "LOG_DAMAGED" }) }],
    });
    expect((await finish()).log).toEqual(["first", "a", "b", "a", "b"]);
    const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 5 * 60_000);
    await pruneThread(saver, THREAD_ID, { keep: 1 }).finally(() => clock.mockRestore());
    expect([await dueIds(saver), (await historyOf(graph)).length]).toEqual([[THREAD_ID], 1]);
    const { log } = await graph.invoke({ log: ["again"] }, { ...thread, multitaskStrategy: "rollback" });
    expect(log).toEqual(["first", "a", "b", "again", "a", "b"]);
  });

  test("a reader of the history that it overtakes gives each survivor once", async () => {
    const saver = await open();
    const graph = drafting(600, saver);
    await graph.invoke({}, long);
    const steps = [];
    for await (const { metadata } of graph.getStateHistory(thread)) {
      if (steps.push(metadata.step) === 1) await pruneThread(saver, THREAD_ID, { keep: 500 });
    }
    expect(steps).toEqual(Array.from({ length: 500 }, (_, nth) => 600 - nth));
  });

  test("takes in a run, mail and a lost reply that come in its way", async () => {
    const inner = await open();
    const graph = asking(inner);
    await graph.invoke({}, thread);
    const troubles = {
      claim: [() => graph.invoke(resume("yes"), thread)],
      compact: [
        () => inner.post({ threadId: THREAD_ID, key: "k", value: "v" }),
        (proceed) => proceed().then(() => Promise.reject(new SaverError("STORAGE_UNAVAILABLE", "No reply."))),
      ],
    };
    const saver = intercept(inner, async (method, _request, proceed) => {
      await troubles[method]?.shift()?.(proceed);
      return proceed();
    });
    expect(await pruneThread(saver, THREAD_ID, { keep: 1 })).toBe(true);
    expect(await historyOf(graph)).toMatchObject([{ values: { log: ["a", "yes", "z"] } }]);
    expect([troubles.compact, await dueIds(inner)]).toEqual([[], [THREAD_ID]]);
  });

  test("a record that is missing is not taken for a pruned one", async () => {
    const saver = await open();
    const graph = drafting(9, saver);
    await graph.invoke({}, thread);
    await pruneThread(saver, THREAD_ID, { keep: 4 });
    const oldest = (await historyOf(graph)).at(-1).config.configurable.checkpoint_id;
    await rewriteRecord(saver, Number.parseInt(oldest, 16), undefined);
    expect(await refusal(saver, () => historyOf(graph))).toMatchObject({ code: "LOG_DAMAGED" });
  });
});

test("pruning reads what stays a few times, and little of what goes", async () => {
  const inner = new MemorySaver();
  await drafting(20_000, inner).invoke({}, long);
  const { saver, calls } = observe(inner);
  for (const [keep, most] of [
    [10_000, 30_000],
    [10, 1000],
  ]) {
    calls.length = 0;
    await pruneThread(saver, THREAD_ID, { keep });
    expect(calls.flatMap(({ result }) => result?.records ?? []).length).toBeLessThan(most);
  }
  expect(await historyOf(drafting(0, inner))).toHaveLength(10);
});
