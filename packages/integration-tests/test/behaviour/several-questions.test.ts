import { interrupt, Send, START, StateGraph } from "@perdure/core";
import { expect, test, vi } from "vitest";
import { chain, parallel, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { refusal } from "../support/storage.ts";

const asks = (question) => vi.fn(() => ({ log: [`${question}: ${interrupt(question)}`] }));

onEachSaver("several questions", (open) => {
  async function pausedOnTwo() {
    const [checkpointer, nodes] = [await open(), { a: asks("a"), b: asks("b") }];
    const graph = parallel(nodes, { checkpointer });
    const [a, b] = (await graph.invoke({}, thread)).__interrupt__;
    return { graph, checkpointer, nodes, a, b };
  }

  test("can be answered together, by id", async () => {
    const { graph, a, b } = await pausedOnTwo();
    expect(await graph.invoke(resume({ [b.id]: 2, [a.id]: 1 }), thread)).toEqual({ log: ["a: 1", "b: 2"] });
  });

  test("when some are answered, only their nodes run again", async () => {
    const { graph, nodes, a, b } = await pausedOnTwo();
    expect(await graph.invoke(resume({ [b.id]: 2 }), thread)).toEqual({ log: ["b: 2"], __interrupt__: [a] });
    expect(nodes.a).toHaveBeenCalledTimes(1);
    expect(await graph.getState(thread)).toMatchObject({ status: "paused", next: ["a"], interrupts: [a] });
    expect(await graph.invoke(resume(1), thread)).toEqual({ log: ["a: 1", "b: 2"] });
    expect(nodes.b).toHaveBeenCalledTimes(2);
  });

  test.for([
    ["one plain answer", "AMBIGUOUS_RESUME", () => "yes"],
    ["an unknown id", "UNKNOWN_INTERRUPT", () => ({ ["0".repeat(32)]: 1 })],
    ["an unknown id beside a known one", "UNKNOWN_INTERRUPT", (id) => ({ [id]: 1, ["0".repeat(32)]: 1 })],
  ])("%s is refused with a list of what is pending", async ([, code, answer]) => {
    const { graph, checkpointer, nodes, a, b } = await pausedOnTwo();
    const error = await refusal(checkpointer, () => graph.invoke(resume(answer(a.id)), thread));
    expect(error.code).toBe(code);
    for (const { id } of [a, b]) expect(error.message).toContain(id);
    expect(nodes.a).toHaveBeenCalledTimes(1);
  });

  test("a pending id beside a mistyped one is not taken as one plain answer", async () => {
    const checkpointer = await open();
    const graph = chain({ a: asks("a") }, { checkpointer });
    const [{ id }] = (await graph.invoke({}, thread)).__interrupt__;
    const error = await refusal(checkpointer, () =>
      graph.invoke(resume({ [id]: false, [id.slice(1)]: false }), thread),
    );
    expect(error.code).toBe("UNKNOWN_INTERRUPT");
  });

  test("Sends that ask the same thing each get their own answer", async () => {
    const graph = new StateGraph(State)
      .addNode("review", (n) => ({ log: [[n, interrupt("Approve?")].join()] }))
      .addConditionalEdges(START, () => [0, 1, 2].map((n) => new Send("review", n)))
      .compile({ checkpointer: await open() });
    const [first, second, third] = (await graph.invoke({}, thread)).__interrupt__;
    await graph.invoke(resume({ [third.id]: "c" }), thread);
    const { log } = await graph.invoke(resume({ [first.id]: "a", [second.id]: "b" }), thread);
    expect(log).toEqual(["0,a", "1,b", "2,c"]);
  });

  test("concurrent questions in one node are all shown, and keep their ids in any order", async () => {
    const order = ["legal", "finance", "security"];
    const review = async () => {
      const log = await Promise.all(order.map(async (team) => `${team}: ${interrupt(team)}`));
      return { log: log.sort() };
    };
    const graph = chain({ review }, { checkpointer: await open() });
    const [legal, finance, security] = (await graph.invoke({}, thread)).__interrupt__;
    expect([legal.value, finance.value, security.value]).toEqual(order);
    order.reverse();
    expect((await graph.invoke(resume({ [finance.id]: 2 }), thread)).__interrupt__).toEqual([
      legal,
      security,
    ]);
    const { log } = await graph.invoke(resume({ [legal.id]: 1, [security.id]: 3 }), thread);
    expect(log).toEqual(["finance: 2", "legal: 1", "security: 3"]);
  });

  test("concurrent questions that read alike keep their own answers", async () => {
    const review = async () => ({ log: await Promise.all([0, 1].map(async () => interrupt("Approve?"))) });
    const graph = chain({ review }, { checkpointer: await open() });
    const [first, second] = (await graph.invoke({}, thread)).__interrupt__;
    expect((await graph.invoke(resume({ [second.id]: "b" }), thread)).__interrupt__).toEqual([first]);
    expect(await graph.invoke(resume("a"), thread)).toEqual({ log: ["a", "b"] });
  });

  test("a question that is no longer asked is no longer pending", async () => {
    const teams = ["legal", "finance", "security"];
    const review = async () => ({ log: await Promise.all(teams.map(async (team) => interrupt(team))) });
    const graph = chain({ review }, { checkpointer: await open() });
    const [legal, finance] = (await graph.invoke({}, thread)).__interrupt__;
    teams.pop();
    expect((await graph.invoke(resume({ [legal.id]: 1 }), thread)).__interrupt__).toEqual([finance]);
  });
});
