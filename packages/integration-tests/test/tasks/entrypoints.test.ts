import { interrupt } from "@perdure/core";
import { entrypoint, getPreviousState, task } from "@perdure/functional";
import { describe, expect, test } from "vitest";
import { collect, rejection, thrownBy } from "../support/async.ts";
import { chain, onThread, resume, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { storedText } from "../support/storage.ts";
import { questionsOf, spiedTask, workflow } from "./workflows.ts";

const double = task("double", (number) => number * 2);

withAndWithoutSaver("an entrypoint", (open) => {
  test("takes and gives any value", async () => {
    const echo = workflow(open, (input) => input);
    for (const value of [0, "", false, [], { a: [1] }, new Map([[1n, new Date(5)]])])
      expect(await echo.invoke(value)).toEqual(value);
  });

  test("may give null or nothing", async () => {
    const flow = workflow(open, ({ result }) => result);
    expect(await flow.invoke({ result: null })).toBeNull();
    expect(await flow.invoke({})).toBeUndefined();
  });

  test("rejects with the very error that its function threw", async () => {
    const error = new RangeError("Too far.");
    expect(await rejection(workflow(open, () => Promise.reject(error)).invoke(1))).toBe(error);
  });

  test("streams each task's result, then its own", async () => {
    const flow = workflow(open, async (number) => (await double(await double(number))) + 1);
    expect(await collect(flow.stream(1))).toEqual([{ double: 2 }, { double: 4 }, { main: 5 }]);
    expect(await collect(flow.stream(2, { ...thread, streamMode: "values" }))).toEqual([9]);
  });

  test("gives and streams only the value of entrypoint.final", async () => {
    const flow = workflow(open, () => entrypoint.final({ value: "shown", save: "kept" }));
    expect(await flow.invoke(1)).toBe("shown");
    expect(await collect(flow.stream(1))).toEqual([{ main: "shown" }]);
  });

  test("leaves the caller's input as it was", async () => {
    const input = { items: [1] };
    expect(await workflow(open, ({ items }) => items.push(2)).invoke(input)).toBe(2);
    expect(input).toEqual({ items: [1] });
  });
});

onEachSaver("an entrypoint on a thread", (open) => {
  test("pauses with only its questions, and resumes with its input as it was given", async () => {
    const flow = workflow(open, (items) => [items.push("more"), interrupt("Go on?")]);
    expect(await flow.invoke(["one"])).toEqual({
      __interrupt__: [{ id: expect.any(String), value: "Go on?" }],
    });
    expect(await flow.getState()).toMatchObject({ status: "paused", next: ["main"] });
    expect(await flow.invoke(resume("yes"))).toEqual([2, "yes"]);
    expect(await flow.getState()).toMatchObject({ status: "done", next: [], values: [2, "yes"] });
  });

  test("gives its last result again when it is continued after it has finished", async () => {
    const flow = workflow(open, (_input, _runtime, run) => run);
    await flow.invoke("go");
    expect(await flow.invoke(null)).toBe(1);
  });

  test("replays no task for an input that supersedes a pause", async () => {
    const quote = spiedTask("quote");
    const flow = workflow(open, async (item) => interrupt(await quote(item)));
    await flow.invoke("tea");
    expect(questionsOf(await flow.invoke("coffee"))).toEqual(["coffee"]);
    expect(quote.runs).toEqual(["tea", "coffee"]);
  });

  test("can be called in another, and pause there", async () => {
    const step = spiedTask("step");
    const inner = entrypoint("inner", async (name) => `${await step(name)}:${interrupt(name)}`);
    const flow = workflow(open, async () => [await inner.invoke("a"), await inner.invoke("b")]);
    expect(questionsOf(await flow.invoke({}))).toEqual(["a"]);
    expect(questionsOf(await flow.invoke(resume(1)))).toEqual(["b"]);
    expect(await flow.invoke(resume(2))).toEqual(["a:1", "b:2"]);
    expect(step.runs).toEqual(["a", "b"]);
  });

  test("can be a graph's node", async () => {
    const node = entrypoint("inner", async ({ value }) => ({
      value: (await double(value)) + interrupt("?"),
    }));
    await chain({ node }, { checkpointer: await open() }).invoke({ value: 2 }, thread);
    const graph = chain({ node }, { checkpointer: await open() });
    expect(await graph.invoke(resume(1), thread)).toEqual({ log: [], value: 5 });
  });
});

onEachSaver("the previous state", (open) => {
  const add = (number) => (getPreviousState() ?? 0) + number;

  test("is the thread's last result", async () => {
    const flow = workflow(open, add);
    expect([await flow.invoke(1), await flow.invoke(2), await flow.invoke(3)]).toEqual([1, 3, 6]);
    expect(await flow.invoke(5, onThread("other"))).toBe(5);
  });

  test("is what entrypoint.final saved, until a plain result replaces it", async () => {
    const seen = [];
    const flow = workflow(open, (input) => {
      seen.push(getPreviousState());
      return input.plain ?? entrypoint.final(input);
    });
    const inputs = [{ value: 1, save: "a" }, { value: 2, save: null }, { value: 3 }, { plain: 4 }, {}];
    for (const input of inputs) await flow.invoke(input);
    expect(seen).toEqual([undefined, "a", null, undefined, 4]);
  });

  test("outlasts a pause and a failure that changed it in place", async () => {
    const flow = workflow(open, (item) => {
      const items = getPreviousState() ?? [];
      items.push(item);
      if (item === "bad") throw new Error("Refused.");
      if (item === "ask") interrupt("Sure?");
      return items;
    });
    await flow.invoke("a");
    await rejection(flow.invoke("bad"));
    await flow.invoke("ask");
    expect(await flow.invoke(resume(true))).toEqual(["a", "ask"]);
  });

  test("can be read in a task, and through the runtime", async () => {
    const peek = task("peek", () => getPreviousState());
    const flow = workflow(open, async (save, runtime) =>
      entrypoint.final({ value: [await peek(), getPreviousState(runtime)], save }),
    );
    await flow.invoke("first");
    expect(await flow.invoke("second")).toEqual(["first", "first"]);
  });

  const grown = (text) => [...(getPreviousState() ?? []), text];
  const passOn = task("passOn", (items) => items.length);
  test.for(
    Object.entries({
      result: grown,
      "saved value": (text) => entrypoint.final({ value: text, save: grown(text) }),
      "result and saved value": (text) => entrypoint.final({ value: grown(text), save: grown(text) }),
      "argument of a task": async (text) => (await passOn(grown(text))) && grown(text),
      "result of a task": task("grow", grown),
    }),
  )("costs storage in step with what is added, as a growing %s", async ([, body]) => {
    const [checkpointer, sizes] = [await open(), []];
    const chat = entrypoint({ name: "chat", checkpointer }, (text) => body(text));
    for (let turn = 1; turn <= 120; turn++) {
      await chat.invoke(`${turn} `.padEnd(1000, "x"), thread);
      if (turn % 60 === 0) sizes.push((await storedText(checkpointer)).length);
    }
    expect(sizes[1] / sizes[0]).toBeLessThan(2.5);
    expect(sizes[1]).toBeLessThan(120 * 1000 * 6);
  });
});

describe("mistakes", () => {
  test.for(Object.entries({ task, entrypoint }))("%s refuses a bad definition", ([, define]) => {
    expect(thrownBy(() => define("steps", function* () {})).code).toBe("INVALID_GRAPH");
    expect(thrownBy(() => define("steps", async function* () {})).code).toBe("INVALID_GRAPH");
    expect(thrownBy(() => define("nothing")).code).toBe("INVALID_GRAPH");
    for (const options of ["", {}, undefined, { name: "a", timeout: -1 }])
      expect(thrownBy(() => define(options, () => {})).code).toBe("INVALID_OPTION");
  });

  test("a task that is given retryPolicy names retry", () => {
    const error = thrownBy(() => task({ name: "pay", retryPolicy: {} }, () => {}));
    expect(error).toMatchObject({ code: "INVALID_OPTION", message: expect.stringContaining('"retry"') });
  });

  test("a task needs a caller", async () => {
    const error = await rejection((async () => double(1))());
    expect(error).toMatchObject({ code: "OUTSIDE_NODE", message: expect.stringContaining("double") });
  });

  test("getPreviousState needs an entrypoint", async () => {
    expect(thrownBy(getPreviousState).code).toBe("OUTSIDE_NODE");
    expect((await rejection(chain({ node: () => getPreviousState() }).invoke({}))).code).toBe("OUTSIDE_NODE");
  });
});
