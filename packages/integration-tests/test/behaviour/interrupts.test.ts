import { Command, END, interrupt, isInterrupted, START, StateGraph } from "@perdure/core";
import { expect, test, vi } from "vitest";
import { collect, rejection, thrownBy } from "../support/async.ts";
import { chain, failsOnce, logs, loop, parallel, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { refusal } from "../support/storage.ts";

const ask = () => ({ value: interrupt("Approve?") });
const questionsOf = (output) => output.__interrupt__.map(({ value }) => value);

test("interrupt() needs a checkpointer, and a node", async () => {
  expect((await rejection(chain({ ask }).invoke({}))).code).toBe("MISSING_CHECKPOINTER");
  expect((await rejection(chain({ ask }).invoke(resume(1)))).code).toBe("MISSING_CHECKPOINTER");
  expect(thrownBy(ask).code).toBe("OUTSIDE_NODE");
});

onEachSaver("a question", (open) => {
  test("pauses the thread, which another saver can read and resume", async () => {
    const nodes = { before: vi.fn(logs("before")), ask, after: logs("after") };
    const paused = await chain(nodes, { checkpointer: await open() }).invoke({}, thread);
    const interrupts = [{ id: expect.stringMatching(/^[0-9a-f]{32}$/), value: "Approve?" }];
    expect(paused).toEqual({ log: ["before"], __interrupt__: interrupts });
    expect(isInterrupted(paused)).toBe(true);

    const graph = chain(nodes, { checkpointer: await open() });
    expect(await graph.getState(thread)).toMatchObject({
      status: "paused",
      next: ["ask"],
      interrupts: paused.__interrupt__,
      tasks: [{ name: "ask", interrupts: paused.__interrupt__ }],
    });
    expect(await graph.invoke(resume("yes"), thread)).toEqual({ log: ["before", "after"], value: "yes" });
    expect(await graph.getState(thread)).toMatchObject({ status: "done", next: [], interrupts: [] });
    expect(nodes.before).toHaveBeenCalledTimes(1);
  });

  test.for([[null], [false], [0], [""], [{}], [[]]])(
    "takes %j as an answer, plain or by id",
    async ([answer]) => {
      const graph = chain({ ask }, { checkpointer: await open() });
      await graph.invoke({}, thread);
      expect(await graph.invoke(resume(answer), thread)).toEqual({ log: [], value: answer });
      const [{ id }] = (await graph.invoke({ value: "reset" }, thread)).__interrupt__;
      expect(await graph.invoke(resume({ [id]: answer }), thread)).toEqual({ log: [], value: answer });
    },
  );

  test("lets its siblings finish, and they do not run again", async () => {
    const nodes = { ask, work: vi.fn(() => new Promise(setImmediate).then(logs("work"))) };
    const graph = parallel(nodes, { checkpointer: await open() });
    expect((await graph.invoke({}, thread)).log).toEqual(["work"]);
    expect(await graph.invoke(resume(1), thread)).toEqual({ log: ["work"], value: 1 });
    expect(nodes.work).toHaveBeenCalledTimes(1);
  });

  test("is asked afresh on each pass of a loop, and an old id answers nothing", async () => {
    const checkpointer = await open();
    const graph = loop(2, () => ({ log: [interrupt("Again?")] }), { checkpointer });
    const [first] = (await graph.invoke({}, thread)).__interrupt__;
    const [second] = (await graph.invoke(resume("a"), thread)).__interrupt__;
    expect(second.id).not.toBe(first.id);
    const error = await refusal(checkpointer, () => graph.invoke(resume({ [first.id]: "a" }), thread));
    expect(error.code).toBe("UNKNOWN_INTERRUPT");
    expect(error.message).toContain(second.id);
    expect((await graph.invoke(resume("b"), thread)).log).toEqual(["a", "b"]);
  });

  test("that a node asks three times over gets three answers", async () => {
    const nodes = { ask: () => ({ log: [interrupt("Next?"), interrupt("Next?"), interrupt("Next?")] }) };
    const call = async (input) => chain(nodes, { checkpointer: await open() }).invoke(input, thread);
    const pauses = [await call({}), await call(resume("a")), await call(resume("b"))];
    expect(new Set(pauses.map((paused) => paused.__interrupt__[0].id)).size).toBe(3);
    expect(await call(resume("c"))).toEqual({ log: ["a", "b", "c"] });
  });

  test("keeps its id when invoke(null) finds it unanswered", async () => {
    const graph = chain({ ask }, { checkpointer: await open() });
    const paused = await graph.invoke({}, thread);
    expect(await graph.invoke(null, thread)).toEqual(paused);
  });

  test("keeps its answer when the node then fails", async () => {
    const boom = new Error("boom");
    const pay = failsOnce(boom, (update) => update);
    const graph = chain({ ask: () => pay(ask()) }, { checkpointer: await open() });
    await graph.invoke({}, thread);
    expect(await rejection(graph.invoke(resume("yes"), thread))).toBe(boom);
    expect((await graph.invoke(null, thread)).value).toBe("yes");
  });

  test("has its answer stored with the time and the giver", async () => {
    const graph = chain({ ask }, { checkpointer: await open() });
    const [question] = (await graph.invoke({}, thread)).__interrupt__;
    const before = Date.now();
    await graph.invoke(new Command({ resume: "yes", answeredBy: "ada" }), thread);
    const [{ answers }] = (await collect(graph.getStateHistory(thread)))[1].tasks;
    expect(answers).toEqual([
      { ...question, answer: "yes", answeredBy: "ada", answeredAt: expect.any(String) },
    ]);
    expect(Date.parse(answers[0].answeredAt)).toBeGreaterThanOrEqual(before);
  });

  test("from a router is answered without running the node again", async () => {
    const draft = vi.fn(logs("draft"));
    const graph = new StateGraph(State)
      .addNode({ draft, send: logs("send") })
      .addEdge(START, "draft")
      .addConditionalEdges("draft", (_, runtime) => (runtime.interrupt("Send?") ? "send" : END))
      .compile({ checkpointer: await open() });
    expect(questionsOf(await graph.invoke({}, thread))).toEqual(["Send?"]);
    expect(await graph.invoke(resume(true), thread)).toEqual({ log: ["draft", "send"] });
    expect(draft).toHaveBeenCalledTimes(1);
  });

  test.for([
    ["returns an update", () => ({ log: ["swallowed"] })],
    ["throws another error", () => Promise.reject(new Error("wrapped"))],
  ])("pauses the run though the node catches it and %s", async ([, onCatch]) => {
    const careless = () => {
      try {
        return ask();
      } catch {
        return onCatch();
      }
    };
    const after = vi.fn();
    const graph = chain({ careless, after }, { checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toMatchObject({ log: [], __interrupt__: [{ value: "Approve?" }] });
    expect(after).not.toHaveBeenCalled();
    expect(await graph.invoke(resume("yes"), thread)).toEqual({ log: [], value: "yes" });
  });

  test("cannot be answered on a new, a finished or a failed thread", async () => {
    const checkpointer = await open();
    const graph = chain({ a: ({ value }) => value && Promise.reject(new Error("boom")) }, { checkpointer });
    const codeOfResume = async () =>
      (await refusal(checkpointer, () => graph.invoke(resume(1), thread))).code;
    expect(await codeOfResume()).toBe("NOTHING_TO_RESUME");
    await graph.invoke({}, thread);
    expect(await codeOfResume()).toBe("NOTHING_TO_RESUME");
    await rejection(graph.invoke({ value: "fail" }, thread));
    expect(await codeOfResume()).toBe("NOTHING_TO_RESUME");
  });
});

onEachSaver("a question that changes", (open) => {
  async function pausedAt250(options) {
    const checkpointer = await open();
    const [order, pay] = [{ amount: 250 }, vi.fn()];
    const approve = ({ value }) => {
      const amount = value ?? order.amount;
      pay(amount, interrupt({ amount }, options?.(amount)));
    };
    const graph = chain({ approve }, { checkpointer });
    const [shown] = (await graph.invoke({}, thread)).__interrupt__;
    return { graph, checkpointer, order, pay, shown };
  }

  test("does not get the old answer: the call fails, and the thread pauses on the new one", async () => {
    const { graph, checkpointer, order, pay, shown } = await pausedAt250();
    order.amount = 9000;
    const error = await rejection(graph.invoke(resume("yes"), thread));
    expect(error).toMatchObject({ code: "QUESTION_CHANGED", node: "approve" });
    for (const part of ["amount", "250", "9000"]) expect(error.message).toContain(part);
    expect(await graph.getState(thread)).toMatchObject({
      status: "paused",
      interrupts: [{ value: { amount: 9000 } }],
    });
    const stale = await refusal(checkpointer, () => graph.invoke(resume({ [shown.id]: "yes" }), thread));
    expect(stale.code).toBe("UNKNOWN_INTERRUPT");
    await graph.invoke(resume("no"), thread);
    expect(pay.mock.calls).toEqual([[9000, "no"]]);
  });

  test("gets the answer if the same Command carried the update", async () => {
    const { graph, pay } = await pausedAt250();
    await graph.invoke(new Command({ resume: "yes", update: { value: 100 } }), thread);
    expect(pay.mock.calls).toEqual([[100, "yes"]]);
  });

  test("does not get an answer by its old id after an earlier Command carried the update", async () => {
    const { graph, pay, shown } = await pausedAt250();
    await graph.invoke(new Command({ update: { value: 9000 } }), thread);
    await rejection(graph.invoke(resume({ [shown.id]: "yes" }), thread));
    expect(pay).not.toHaveBeenCalled();
  });

  test("gets the answer if its key is the same", async () => {
    const { graph, order, pay } = await pausedAt250(() => ({ key: "refund" }));
    order.amount = 251;
    await graph.invoke(resume("yes"), thread);
    expect(pay.mock.calls).toEqual([[251, "yes"]]);
  });

  test("does not get the answer if its key differs", async () => {
    const { graph, order, pay } = await pausedAt250((amount) => ({ key: `refund of ${amount}` }));
    order.amount = 9000;
    expect((await rejection(graph.invoke(resume("yes"), thread))).code).toBe("QUESTION_CHANGED");
    expect(pay).not.toHaveBeenCalled();
  });

  test("does not get an old answer because the answer to a later question carried an update", async () => {
    const [order, pay] = [{ amount: 250 }, vi.fn()];
    const approve = () => void pay(order.amount, interrupt({ ...order }), interrupt("Which account?"));
    const graph = chain({ approve }, { checkpointer: await open() });
    await graph.invoke({}, thread);
    await graph.invoke(resume("yes"), thread);
    order.amount = 9000;
    const answer = new Command({ resume: "main", update: { log: ["note"] } });
    expect((await rejection(graph.invoke(answer, thread))).code).toBe("QUESTION_CHANGED");
    expect(pay).not.toHaveBeenCalled();
  });
});
