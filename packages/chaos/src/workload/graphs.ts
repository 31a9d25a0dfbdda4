import { Annotation, END, interrupt, Send, START, StateGraph } from "@perdure/core";
import { type Graphs, sleep, waitForSignal } from "@perdure/durable";
import { entrypoint } from "@perdure/functional";
import type { Table } from "../backends/storages.ts";
import type { Dice } from "../dice.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { FAILURE, NO_SIGNAL, SLEEP_MS } from "./kinds.ts";
import { buildSteps } from "./steps.ts";

interface Input {
  readonly run: string;
}
type Output = { marks: string[] };

const State = Annotation.Root({
  run: Annotation<string>(),
  marks: Annotation<string[]>({ reducer: (all, more) => [...all, ...more], default: () => [] }),
});

/** One graph for each kind of run. All of them give the marks of their steps, in the order that `KINDS` lists. */
export function buildGraphs(ledger: Ledger, dice: Dice, table: Table | undefined): Graphs {
  const { inNode, inTask, undoable, inTransaction } = buildSteps(ledger, dice, table);
  const node =
    (step: string) =>
    async ({ run }: Input): Promise<Output> => ({ marks: [await inNode(run, step)] });
  const flow = (name: string, body: (run: string) => Promise<string[]>): Graphs[string] =>
    entrypoint({ name }, async ({ run }: Input): Promise<Output> => ({ marks: await body(run) }));
  const receive = (run: string, wait: number, value: string): void =>
    ledger.note("received", { run, wait, value });
  const bookTwo = async (run: string): Promise<string[]> => [
    await undoable(run, "book-1"),
    await undoable(run, "book-2"),
  ];

  const inner = new StateGraph(State)
    .addNode("b", node("b"))
    .addNode("c", node("c"))
    .addEdge(START, "b")
    .addEdge("b", "c")
    .compile();

  return {
    chain: new StateGraph(State)
      .addNode("a", node("a"))
      .addNode("inner", async ({ run }) => ({ marks: (await inner.invoke({ run })).marks }))
      .addNode("d", async ({ run }) => ({ marks: [await inTask(run, "d"), await inNode(run, "e")] }))
      .addEdge(START, "a")
      .addEdge("a", "inner")
      .addEdge("inner", "d")
      .compile(),

    fan: new StateGraph(State)
      .addNode("a", node("a"))
      .addNode("branch", ({ run, step }: Input & { step: string }) => node(step)({ run }))
      .addNode("e", node("e"))
      .addEdge(START, "a")
      .addConditionalEdges("a", ({ run }) => ["b", "c", "d"].map((step) => new Send("branch", { run, step })))
      .addEdge("branch", "e")
      .addEdge("e", END)
      .compile(),

    question: new StateGraph(State)
      .addNode("a", node("a"))
      .addNode("ask", ({ run }) => {
        receive(run, 0, interrupt("Go on?") as string);
        return node("b")({ run });
      })
      .addEdge(START, "a")
      .addEdge("a", "ask")
      .compile(),

    tasks: flow("tasks", async (run) => [
      await undoable(run, "book-1"),
      ...(await Promise.all(["b", "c", "d"].map((step) => inTask(run, step)))),
    ]),

    sleeper: flow("sleeper", async (run) => {
      const first = await inTask(run, "a");
      await sleep(SLEEP_MS);
      return [first, await inTask(run, "b")];
    }),

    signals: flow("signals", async (run) => {
      receive(run, 0, await waitForSignal<string>("go"));
      const first = await inTask(run, "a");
      receive(run, 1, await waitForSignal<string>("go"));
      // Whatever is left over, or has come back, shows here.
      receive(run, 2, await waitForSignal<string, string>("go", { timeout: 200, onTimeout: NO_SIGNAL }));
      return [first, await inTask(run, "b")];
    }),

    queued: flow("queued", async (run) => {
      const first = await inTask(run, "a");
      receive(run, 0, await waitForSignal<string>("go"));
      return [first, await inTask(run, "b")];
    }),

    failing: flow("failing", async (run) => {
      await bookTwo(run);
      throw new Error(FAILURE);
    }),

    cancelled: flow("cancelled", async (run) => [
      ...(await bookTwo(run)),
      await waitForSignal<string>("never"),
    ]),

    ...(inTransaction && {
      transfer: flow("transfer", async (run) => [
        await inTransaction(run, "write-1"),
        ...(await Promise.all([inTask(run, "a"), inTransaction(run, "write-2")])),
      ]),
    }),
  };
}
