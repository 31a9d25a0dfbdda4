import { setTimeout as sleep } from "node:timers/promises";
import { Annotation, interrupt, START, StateGraph } from "@perdure/core";
import { task } from "@perdure/functional";
import { expect, test, vi } from "vitest";
import { chain, failsOnce, logs, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { reopening } from "./reopening.ts";

const retryPolicy = { initialInterval: 1, jitter: false };
const single = (action, policies, options) =>
  new StateGraph(State).addNode("only", action, policies).addEdge(START, "only").compile(options);

test("with no saver, a retry runs a subgraph again", async () => {
  let runs = 0;
  const child = chain({ draft: () => ({ value: ++runs }) });
  const judge = async () => {
    const { value } = await child.invoke({});
    if (value < 2) throw new Error("not good enough");
    return { value };
  };
  expect((await single(judge, { retryPolicy }).invoke({})).value).toBe(2);
});

onEachSaver("a node that runs again", (open) => {
  const build = (action, policies) => reopening(open, (options) => single(action, policies, options));

  test.for(["the subgraph", "the node"])(
    "other input after %s failed is run, under the same key",
    async (culprit) => {
      const seen = [];
      const failIf = (who, model) => {
        if (who === culprit && model === 1) throw new Error("down");
      };
      const child = chain({
        call({ value }, { idempotencyKey }) {
          seen.push([value, idempotencyKey]);
          failIf("the subgraph", value);
          return { log: [value] };
        },
      });
      let model = 0;
      const graph = build(
        async () => {
          const { log } = await child.invoke({ value: ++model });
          failIf("the node", model);
          return { log };
        },
        { retryPolicy },
      );
      expect((await graph.invoke({}, thread)).log).toEqual([2]);
      expect(seen).toEqual([
        [1, seen[0][1]],
        [2, seen[0][1]],
      ]);
      expect((await graph.history(thread)).map(({ values }) => values.log)).toEqual([[2], [], []]);
    },
  );

  test("a task's error that it put in its own words is not replayed", async () => {
    const lookUp = task(
      "lookUp",
      failsOnce(new Error("503"), () => "found"),
    );
    const graph = build(async () => ({
      value: await lookUp().catch(() => Promise.reject(new Error("no luck"))),
    }));
    await expect(graph.invoke({}, thread)).rejects.toThrow("no luck");
    expect((await graph.invoke(null, thread)).value).toBe("found");
  });

  test("it gets the same chunks from a subgraph's stream that it left", async () => {
    const child = chain({ a: logs("a"), b: () => sleep(20, { log: ["b"] }) });
    const graph = build(async () => {
      let value = null;
      for await (value of await child.stream({})) break;
      interrupt("ok");
      return { value };
    });
    await graph.invoke({}, thread);
    expect((await graph.invoke(resume(1), thread)).value).toEqual({ a: { log: ["a"] } });
  });

  test("after an update, it is the node that runs and not its failed handler", async () => {
    const errorHandler = vi.fn((_, { error }) => Promise.reject(error));
    const graph = build(({ value }) => ({ log: [JSON.parse(value)] }), { errorHandler });
    await expect(graph.invoke({ value: "{" }, thread)).rejects.toThrow(SyntaxError);
    await graph.updateState(thread, { value: "1" });
    expect((await graph.invoke(null, thread)).log).toEqual([1]);
    expect(errorHandler).toHaveBeenCalledOnce();
  });

  test("once its handler has taken over, its tasks' questions are withdrawn", async () => {
    const ask = task("ask", () => interrupt("task's"));
    const hang = task("hang", () => new Promise(() => {}));
    const graph = build(() => Promise.allSettled([ask(), hang()]), {
      timeout: 100,
      errorHandler: () => ({ value: interrupt("handler's") }),
    });
    expect((await graph.invoke({}, thread)).__interrupt__).toMatchObject([{ value: "handler's" }]);
    expect((await graph.invoke(resume(1), thread)).value).toBe(1);
  });

  test("a reopened subgraph hands back each write as it was made", async () => {
    const stateWith = (reducer) => Annotation.Root({ doc: Annotation({ reducer }) });
    const add = ({ doc }) => ({ doc: { ...doc, items: [...doc.items, `${doc.items.length}`.repeat(60)] } });
    const child = chain(
      {
        a: add,
        b: ({ doc }) => ({ doc: { ...doc, rev: 1 } }),
        c: add,
        d: add,
        e: () => void interrupt("ok"),
      },
      { state: stateWith((_, doc) => doc) },
    );
    const state = stateWith((old, doc) => ({ ...doc, sizes: [...(old.sizes ?? []), doc.items.length] }));
    const graph = reopening(open, (options) => chain({ child }, { ...options, state }));
    await graph.invoke({ doc: { items: ["x".repeat(60), "y".repeat(60)] } }, thread);
    expect((await graph.invoke(resume(1), thread)).doc.sizes).toEqual([3, 3, 4, 5]);
  });
});
