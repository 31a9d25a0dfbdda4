import { interrupt, isGraphInterrupt } from "@perdure/core";
import { task } from "@perdure/functional";
import { expect, test } from "vitest";
import { gate, rejection } from "../support/async.ts";
import { chain, resume, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { refusal } from "../support/storage.ts";
import { questionsOf, spiedTask, turns, workflow } from "./workflows.ts";

const asking = (options = "ask") => spiedTask(options, (question) => interrupt(question));
const idOf = ({ __interrupt__ }, question) => __interrupt__.find(({ value }) => value === question).id;

onEachSaver("an interrupt in a task", (open) => {
  test("gives each call its own answer, and a finished call does not run again", async () => {
    const ask = asking();
    const flow = workflow(open, async () => [await ask("same"), await ask("same"), interrupt("same")]);
    await flow.invoke({});
    await flow.invoke(resume(null));
    await flow.invoke(resume(0));
    expect(await flow.invoke(resume(false))).toEqual([null, 0, false]);
    expect(ask.runs).toHaveLength(4);
  });

  test("passes up through nested tasks, whose finished calls replay", async () => {
    const [before, ask] = [spiedTask("before"), asking()];
    const outer = task("outer", async () => [await before("before"), await ask("Deep?")]);
    const flow = workflow(open, () => outer());
    expect(questionsOf(await flow.invoke({}))).toEqual(["Deep?"]);
    expect(await flow.invoke(resume("yes"))).toEqual(["before", "yes"]);
    expect(before.runs).toEqual(["before"]);
  });

  test("in parallel shows every question, and only answered tasks run again", async () => {
    const ask = asking();
    const flow = workflow(open, (names) => Promise.all(names.map((name) => ask(name))));
    const first = await flow.invoke(["a", "b", "c"]);
    expect(questionsOf(first).toSorted()).toEqual(["a", "b", "c"]);
    expect((await refusal(await open(), () => flow.invoke(resume("all")))).code).toBe("AMBIGUOUS_RESUME");

    const second = await flow.invoke(resume({ [idOf(first, "b")]: 2 }));
    expect(second.__interrupt__).toEqual(first.__interrupt__.filter(({ value }) => value !== "b"));
    expect((await flow.getState()).interrupts).toEqual(second.__interrupt__);
    expect(ask.runs.toSorted()).toEqual(["a", "b", "b", "c"]);
    expect(await flow.invoke(resume({ [idOf(first, "c")]: 3, [idOf(first, "a")]: 1 }))).toEqual([1, 2, 3]);
  });

  test("shows every question under maxConcurrency", async () => {
    const ask = asking();
    const flow = workflow(open, (names) => Promise.all(names.map((name) => ask(name))));
    const paused = await flow.invoke(["a", "b", "c"], { ...thread, maxConcurrency: 1 });
    expect(questionsOf(paused).toSorted()).toEqual(["a", "b", "c"]);
  });

  test("uses the answer to a later task while an earlier one still waits", async () => {
    const [ask, pay] = [asking(), spiedTask("pay")];
    const flow = workflow(open, (names) => Promise.all(names.map(async (name) => pay(await ask(name)))));
    const first = await flow.invoke(["a", "b"]);
    expect(questionsOf(await flow.invoke(resume({ [idOf(first, "b")]: 2 })))).toEqual(["a"]);
    expect(await flow.invoke(resume(1))).toEqual([1, 2]);
    expect(pay.runs.toSorted()).toEqual([1, 2]);
  });

  test("lets a task that is under way finish, and keeps its result", async () => {
    const asked = gate();
    const slow = spiedTask("slow", () => asked.opened.then(turns).then(() => "slow"));
    const ask = task("ask", () => asked.open() ?? interrupt("Go on?"));
    const flow = workflow(open, () => Promise.all([slow(), ask()]));
    await flow.invoke({});
    expect(await flow.invoke(resume("yes"))).toEqual(["slow", "yes"]);
    expect(slow.runs).toHaveLength(1);
  });

  test("is not retried", async () => {
    const ask = asking({ name: "ask", retry: { initialInterval: 0, retryOn: () => true } });
    expect(questionsOf(await workflow(open, () => ask("Go on?")).invoke({}))).toEqual(["Go on?"]);
    expect(ask.runs).toHaveLength(1);
  });

  test("pauses the run though nobody awaits the task", async () => {
    const ask = asking();
    const flow = workflow(open, () => ask("Go on?") && "done");
    expect(questionsOf(await flow.invoke({}))).toEqual(["Go on?"]);
    expect(await flow.invoke(resume("yes"))).toBe("done");
  });

  test("does not use an answer for a question that has changed", async () => {
    const ask = asking();
    const flow = workflow(open, (_input, _runtime, run) => ask(run === 1 ? 250 : 9000));
    await flow.invoke({});
    expect((await rejection(flow.invoke(resume(true)))).code).toBe("QUESTION_CHANGED");
    expect((await flow.getState()).interrupts.map(({ value }) => value)).toEqual([9000]);
    expect(await flow.invoke(resume(false))).toBe(false);
  });

  test("does not hide the failure of a task beside it that nobody awaits", async () => {
    const broken = task("broken", () => Promise.reject(new Error("Down.")));
    const flow = workflow(open, async () => {
      broken();
      await turns();
      return interrupt("Go on?");
    });
    const outcome = flow.invoke({}).then(() => flow.invoke(resume(true)));
    expect((await rejection(outcome)).message).toBe("Down.");
  });
});

onEachSaver("an interrupt that is caught", (open) => {
  test.for([
    ["the node's", async () => interrupt("Approve?")],
    ["a task's", task("ask", () => interrupt("Approve?"))],
  ])("pauses anyway, starts no task and writes nothing: %s", async ([, ask]) => {
    const [pay, caught] = [spiedTask("pay"), []];
    const node = async () => {
      const answer = await ask().catch((error) => caught.push(error) && "assumed");
      await pay(answer).catch((error) => caught.push(error));
      return { log: [answer] };
    };
    const invoke = async (input) => chain({ node }, { checkpointer: await open() }).invoke(input, thread);
    expect(await invoke({})).toEqual({
      log: [],
      __interrupt__: [{ id: expect.any(String), value: "Approve?" }],
    });
    expect(caught.map(isGraphInterrupt)).toEqual([true, true]);
    expect(pay.runs).toEqual([]);
    expect(await invoke(resume("yes"))).toEqual({ log: ["yes"] });
    expect(pay.runs).toEqual(["yes"]);
  });

  test("in a task leaves that task without a result", async () => {
    const ask = task("ask", () => {
      try {
        return interrupt("Approve?");
      } catch {
        return "assumed";
      }
    });
    const flow = workflow(open, () => ask());
    expect(questionsOf(await flow.invoke({}))).toEqual(["Approve?"]);
    expect(await flow.invoke(resume("yes"))).toBe("yes");
  });

  test("and replaced by another error still pauses", async () => {
    const ask = asking();
    const flow = workflow(open, () => ask("Approve?").catch(() => Promise.reject(new Error("Wrapped."))));
    expect(questionsOf(await flow.invoke({}))).toEqual(["Approve?"]);
  });
});
