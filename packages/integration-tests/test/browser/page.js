// Bundled for the browser. Each scenario resolves with what it saw, as plain data.
import { InMemoryCache, MemorySaver } from "@perdure/checkpoint-memory";
import { Annotation, Command, interrupt, START, StateGraph } from "@perdure/core";
import { entrypoint, getPreviousState, task } from "@perdure/functional";

const thread = { configurable: { thread_id: "thread" } };
const Refund = Annotation.Root({ order: Annotation, cents: Annotation, approved: Annotation });
const aTimer = () => new Promise((resolve) => setTimeout(resolve));

function oneNode(node, options) {
  return new StateGraph(Refund)
    .addNode("review", node, options)
    .addEdge(START, "review")
    .compile({ checkpointer: new MemorySaver(), cache: new InMemoryCache() });
}

globalThis.scenarios = {
  async pauseAndResume() {
    const [lookUps, keys] = [[], []];
    const lookUp = task("lookUp", async (order) => {
      await aTimer();
      lookUps.push(order);
      return 250;
    });
    const graph = oneNode(async ({ order }, runtime) => {
      keys.push(runtime.idempotencyKey);
      await aTimer();
      const cents = await lookUp.with(runtime)(order);
      return { cents, approved: runtime.interrupt({ cents }) };
    });
    const paused = await graph.invoke({ order: "A-1" }, thread);
    const { status, next } = await graph.getState(thread);
    const finished = await graph.invoke(new Command({ resume: true }), thread);
    return { paused, status, next, finished, lookUps, keys };
  },

  async parallelTasks() {
    const ran = [];
    const double = task("double", async (number) => {
      await aTimer();
      ran.push(number);
      return number * 2;
    });
    const sum = entrypoint({ name: "sum", checkpointer: new MemorySaver() }, async (numbers, runtime) => {
      const doubled = await Promise.all(numbers.map((number) => double.with(runtime)(number)));
      return doubled.reduce((a, b) => a + b, (getPreviousState(runtime) ?? 0) + runtime.interrupt("Add?"));
    });
    const totals = [];
    for (const numbers of [[1, 2, 3], [4]]) {
      await sum.invoke(numbers, thread);
      totals.push(await sum.invoke(new Command({ resume: 100 }), thread));
    }
    return { totals, ran };
  },

  async policies() {
    let runs = 0;
    const flaky = async (_, runtime) => {
      if (++runs === 1) throw new Error("Try again.");
      await aTimer();
      runtime.writer("priced");
      return { cents: 250 };
    };
    const graph = oneNode(flaky, { retryPolicy: { initialInterval: 1 }, timeout: 60_000, cachePolicy: true });
    const chunks = [];
    for (const thread_id of ["first", "second"]) {
      const config = { configurable: { thread_id }, streamMode: ["custom", "updates"] };
      for await (const chunk of await graph.stream({ order: "A-1" }, config)) chunks.push(chunk);
    }
    return { runs, chunks };
  },

  async ambientAfterAwait() {
    const graph = oneNode(() => aTimer().then(() => interrupt("Approve?")));
    return graph.invoke({}, thread).catch(({ code, message }) => ({ code, message }));
  },
};
