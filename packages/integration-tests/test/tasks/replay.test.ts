import { addMessages, interrupt, MessagesAnnotation } from "@perdure/core";
import { task } from "@perdure/functional";
import fc from "fast-check";
import { expect, test } from "vitest";
import { gate, rejection } from "../support/async.ts";
import { chain, onThread, resume, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { spiedTask, turns, workflow } from "./workflows.ts";

/** Runs `body(1)`, pauses, and gives the outcome of `body(2)`, which replays it. */
async function replay(open, body, config = thread) {
  const flow = workflow(open, async (_input, _runtime, run) => {
    const result = await body(run);
    return interrupt("Go on?") && result;
  });
  await flow.invoke({}, config);
  return flow.invoke(resume(true), config);
}

const upper = (options = "upper") => spiedTask(options, (text) => text.toUpperCase());
const together = (call, items) => Promise.all(items.map((item) => call(item)));

async function inTurn(call, items) {
  const results = [];
  for (const item of items) results.push(await call(item));
  return results;
}

onEachSaver("calls made one after another", (open) => {
  test("with the same arguments are told apart by their order", async () => {
    const next = spiedTask("next", () => next.runs.length);
    expect(await replay(open, () => inTurn(next, [0, 0, 0]))).toEqual([1, 2, 3]);
  });

  test("are matched by their order when their arguments differ, as a time does", async () => {
    const next = spiedTask("next", () => next.runs.length);
    expect(await replay(open, (run) => inTurn(next, run === 1 ? [10, 11] : [20, 21]))).toEqual([1, 2]);
  });

  test("keep their order, or fail, when a changing argument happens to be another call's", async () => {
    const next = spiedTask("next", () => next.runs.length);
    const outcome = replay(open, (run) => inTurn(next, run === 1 ? [1, 2, 3] : [2, 3, 4]));
    expect(await outcome.catch(({ code }) => code)).toBeOneOf([[1, 2, 3], "AMBIGUOUS_CALL"]);
  });

  test("are counted within their name, so others may come, go and move", async () => {
    const [a, b, gone, added] = ["a", "b", "gone", "added"].map(upper);
    const result = await replay(open, async (run) =>
      run === 1
        ? [await gone("g"), await a("a"), await b("b")]
        : [await added("n"), await b("b"), await a("a")],
    );
    expect(result).toEqual(["N", "B", "A"]);
    expect([a, b, added].map(({ runs }) => runs)).toEqual([["a"], ["b"], ["n"]]);
  });

  test("are not confused by names that begin with digits or hold separators", async () => {
    const tasks = ["1", "11", "#t1", '["1","1"]', "__proto__", "a|b:c"].map((name) =>
      spiedTask(name, () => name),
    );
    const keyed = spiedTask({ name: "1", key: () => 1 }, () => "keyed");
    const result = await replay(open, () => inTurn((each) => each(), [...tasks, keyed]));
    expect(result).toEqual(["1", "11", "#t1", '["1","1"]', "__proto__", "a|b:c", "keyed"]);
    expect([...tasks, keyed].flatMap(({ runs }) => runs)).toHaveLength(7);
  });
});

onEachSaver("calls that were under way together", (open) => {
  test("are told apart by their arguments, in whatever order they come", async () => {
    const call = upper();
    const result = await replay(open, (run) => together(call, run === 1 ? ["a", "b", "c"] : ["c", "a", "b"]));
    expect(result).toEqual(["C", "A", "B"]);
    expect(call.runs.toSorted()).toEqual(["a", "b", "c"]);
  });

  test.for(
    Object.entries({
      "a number and its text": [1, "1"],
      "null and undefined": [null, undefined],
      "two dates": [new Date(1), new Date(2)],
      "two URLs": [new URL("file:///a"), new URL("file:///b")],
      "two buffers": [Buffer.from("a"), Buffer.from("b")],
      "a list and an object": [[], {}],
      "a list and a set": [[1], new Set([1])],
      "a bigint and its text": [[1n], [["1"]]],
      "two query strings": [new URLSearchParams("q=a"), new URLSearchParams("q=b")],
    }),
  )("never get each other's result: %s", async ([, items]) => {
    const place = task("place", (item) => items.indexOf(item));
    const outcome = await replay(open, (run) =>
      together(place, run === 1 ? items : items.toReversed()),
    ).catch(({ code }) => code);
    expect(outcome).toBeOneOf([[1, 0], "AMBIGUOUS_CALL"]);
  });

  test("let a new call run before them", async () => {
    const call = upper();
    const result = await replay(open, (run) => together(call, run === 1 ? ["a", "b"] : ["n", "b", "a"]));
    expect(result).toEqual(["N", "B", "A"]);
    expect(call.runs.toSorted()).toEqual(["a", "b", "n"]);
  });

  test("fail by name if none can be recognised, even if the caller catches that", async () => {
    const call = upper("lookUp");
    const error = await rejection(
      replay(open, (run) => together(call, [`a${run}`, `b${run}`]).catch(() => "caught")),
    );
    expect(error).toMatchObject({ code: "AMBIGUOUS_CALL", message: expect.stringContaining("lookUp") });
    expect(call.runs.toSorted()).toEqual(["a1", "b1"]);
  });
});

onEachSaver("calls with a key", (open) => {
  const keyed = () => spiedTask({ name: "pay", key: ({ id }) => id }, ({ id, at }) => `${id}@${at}`);

  test("are matched by it, whatever their order and arguments", async () => {
    const pay = keyed();
    const result = await replay(open, (at) =>
      together((id) => pay({ id, at }), at === 1 ? [1, 2] : [3, 2, 1]),
    );
    expect(result).toEqual(["3@2", "2@1", "1@1"]);
    expect(pay.runs).toHaveLength(3);
  });

  test("are one call if it is the same", async () => {
    const pay = keyed();
    const flow = workflow(open, async () => [
      ...(await together((at) => pay({ id: "a", at }), [1, 2])),
      await pay({ id: "a", at: 3 }),
    ]);
    expect(await flow.invoke({})).toEqual(["a@1", "a@1", "a@1"]);
    expect(pay.runs).toHaveLength(1);
  });

  test("are refused if it is missing", async () => {
    const pay = keyed();
    const error = await rejection(workflow(open, () => pay({})).invoke({}));
    expect(error).toMatchObject({ code: "INVALID_OPTION", message: expect.stringContaining("pay") });
    expect(pay.runs).toEqual([]);
  });
});

onEachSaver("results are delivered in their recorded order", (open) => {
  test("so a race has the same winner", async () => {
    const [won, winners] = [gate(), []];
    const run = task("run", (name) => (name === "slow" ? won.opened.then(() => name) : name));
    await replay(open, async () => {
      winners.push(await Promise.race([run("slow"), run("fast")]));
      won.open();
    });
    expect(winners).toEqual(["fast", "fast"]);
  });

  test("so a pool of workers shares its jobs out alike", async () => {
    const delays = fc.array(fc.nat(6), { minLength: 2, maxLength: 10 });
    let threads = 0;
    const property = fc.asyncProperty(delays, fc.integer({ min: 2, max: 4 }), async (jobs, workers) => {
      const work = spiedTask("work", (job) => turns(jobs[job]).then(() => job));
      const traces = [];
      const pool = async () => {
        const [queue, trace] = [[...jobs.keys()], []];
        traces.push(trace);
        const worker = async (_, name) => {
          while (queue.length > 0) trace.push([name, await work(queue.shift())]);
        };
        await Promise.all(Array.from({ length: workers }, worker));
      };
      await replay(open, pool, onThread(++threads));
      expect(traces[1]).toEqual(traces[0]);
      expect(work.runs).toHaveLength(jobs.length);
    });
    await fc.assert(property, { numRuns: 25, seed: 1 });
  });

  test("so a race between a failure and a result ends alike", async () => {
    const [lost, outcomes] = [gate(), []];
    const [slow, fail] = [
      task("slow", () => lost.opened),
      task("fail", () => Promise.reject(Error("Down."))),
    ];
    await replay(open, async () => {
      outcomes.push(await Promise.race([slow(), fail()]).catch(({ message }) => message));
      lost.open("slow");
    });
    expect(outcomes).toEqual(["Down.", "Down."]);
  });
});

onEachSaver("the ids that addMessages assigns", (open) => {
  const hello = () => ({ role: "user", content: "Hello" });

  test("are the same on replay, around tasks that assign their own", async () => {
    const reply = task("reply", () => addMessages([], [hello()]));
    const seen = [];
    await replay(open, async () => {
      const first = addMessages([], [hello(), hello()]);
      seen.push(addMessages(addMessages(first, await reply()), [hello()]).map(({ id }) => id));
    });
    expect(new Set(seen[0]).size).toBe(4);
    expect(seen[1]).toEqual(seen[0]);
  });

  test("differ for each input", async () => {
    const flow = workflow(open, () => addMessages([], [hello()])[0].id);
    expect(await flow.invoke({})).not.toBe(await flow.invoke({}));
  });

  test("let a question that shows messages keep its answer", async () => {
    const node = ({ messages }) => ({ messages: [["user", interrupt(addMessages(messages, [hello()]))]] });
    const build = async () => chain({ node }, { state: MessagesAnnotation, checkpointer: await open() });
    await (await build()).invoke({ messages: [hello()] }, thread);
    const { messages } = await (await build()).invoke(resume("Fine"), thread);
    expect(messages.map(({ content }) => content)).toEqual(["Hello", "Fine"]);
  });
});
