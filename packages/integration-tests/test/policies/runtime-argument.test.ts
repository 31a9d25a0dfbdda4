import { InMemoryStore } from "@perdure/checkpoint-memory";
import { getConfig, getStore, getWriter, START, StateGraph } from "@perdure/core";
import { entrypoint, task } from "@perdure/functional";
import { expect, test } from "vitest";
import { collect, thrownBy } from "../support/async.ts";
import { chain, onThread, parallel, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { storedText } from "../support/storage.ts";
import { single, turns } from "./fixtures.ts";

/** Each place where the user's code runs, as a graph that runs `code` there once. */
const PLACES = Object.entries({
  "a node": (code, options) => chain({ code }, options),
  "a subgraph": (code, options) => chain({ child: chain({ inner: chain({ code }) }) }, options),
  "a graph called in a node": (code, options) => chain({ call: () => chain({ code }).invoke({}) }, options),
  "a task": (code, options) => chain({ call: () => task("code", code)() }, options),
  "an entrypoint": (code, options) => entrypoint({ name: "main", ...options }, code),
  "an error handler": (code, options) =>
    single(() => Promise.reject(Error("x")), { errorHandler: code }, options),
  "a router": (code, options) =>
    new StateGraph(State)
      .addNode("node", () => {})
      .addConditionalEdges(START, () => code().then(() => "node"))
      .compile(options),
});

withAndWithoutSaver("the runtime", (open) => {
  test.for(PLACES)("is ambient in %s, after an await", async ([, place]) => {
    const [store, context] = [new InMemoryStore(), { client: () => {} }];
    const code = async () => {
      await turns(1);
      const { context: given, configurable, tags, metadata, recursionLimit } = getConfig();
      await getStore().put(["users", configurable.user], "seen", { tags });
      getWriter()([given === context, metadata.origin, recursionLimit]);
    };
    const config = onThread("thread", {
      context,
      configurable: { user: "ada" },
      tags: ["beta"],
      metadata: { origin: "web" },
      recursionLimit: 7,
      streamMode: "custom",
    });
    const graph = place(code, { store, checkpointer: await open() });
    expect(await collect(graph.stream({}, config))).toEqual([[true, "web", 7]]);
    expect((await store.get(["users", "ada"], "seen")).value).toEqual({ tags: ["beta"] });
  });

  test("is each node's own, in nodes and runs that overlap", async () => {
    const node = async (_, runtime) => {
      await turns(2);
      return { log: [[getConfig() === runtime, runtime.metadata.langgraph_node, runtime.context]] };
    };
    const graph = parallel({ a: node, b: node }, { checkpointer: await open() });
    const results = await Promise.all(
      [1, 2].map((context) => graph.invoke({}, onThread(context, { context }))),
    );
    expect(results.map(({ log }) => log.join(" "))).toEqual(["true,a,1 true,b,1", "true,a,2 true,b,2"]);
  });

  test("has no store unless one is given, and the call's wins", async () => {
    const [own, given, seen] = [new InMemoryStore(), new InMemoryStore(), []];
    const node = (_, { store }) => void seen.push([undefined, own, given].indexOf(store));
    await chain({ node }, { checkpointer: await open() }).invoke({}, thread);
    const graph = chain({ node }, { store: own, checkpointer: await open() });
    await graph.invoke({}, thread);
    await graph.invoke({}, { ...thread, store: given });
    expect(seen).toEqual([0, 1, 2]);
  });
});

onEachSaver("the runtime on a thread", (open) => {
  test("tells where the node runs, as getState does", async () => {
    const seen = [];
    const ask = (_, runtime) => seen.push({ ...runtime }) && { value: runtime.interrupt("?") };
    const build = async () => chain({ ask }, { checkpointer: await open() });
    await (await build()).invoke({}, { ...thread, runId: "run-1" });
    const { config, tasks } = await (await build()).getState(thread);
    expect(seen[0].executionInfo).toEqual({
      threadId: "thread",
      runId: "run-1",
      checkpointId: config.configurable.checkpoint_id,
      checkpointNs: `ask:${tasks[0].id}`,
      taskId: tasks[0].id,
      nodeAttempt: 1,
      nodeFirstAttemptTime: expect.any(Number),
    });
    expect(seen[0].metadata).toMatchObject({ thread_id: "thread", langgraph_step: 1, langgraph_node: "ask" });
    expect((await (await build()).invoke(resume("yes"), thread)).value).toBe("yes");
    expect(seen.map(({ idempotencyKey }) => idempotencyKey)).toEqual([tasks[0].id, tasks[0].id]);
  });

  test("shares a store between threads, and stores no context or configurable", async () => {
    const store = new InMemoryStore();
    const node = async (_, runtime) => {
      await runtime.store.put(["visits"], runtime.executionInfo.threadId, {});
      return { value: (await runtime.store.search(["visits"])).length };
    };
    const options = { context: { key: "hunter2" }, configurable: { token: "hunter3" } };
    const visit = async (id) =>
      chain({ node }, { store, checkpointer: await open() }).invoke({}, onThread(id, options));
    expect([(await visit("other")).value, (await visit("thread")).value]).toEqual([1, 2]);
    expect(await storedText(await open())).not.toContain("hunter");
  });
});

test.for([getConfig, getStore, getWriter].map((access) => [access.name, access]))(
  "%s fails outside a node",
  ([name, access]) => {
    expect(thrownBy(access)).toMatchObject({ code: "OUTSIDE_NODE", message: expect.stringContaining(name) });
  },
);
