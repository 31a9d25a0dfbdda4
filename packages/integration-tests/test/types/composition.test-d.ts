import {
  Annotation,
  Command,
  END,
  type Interrupt,
  interrupt,
  type Message,
  START,
  StateGraph,
} from "@perdure/core";
import { entrypoint, getPreviousState, task } from "@perdure/functional";
import { expectTypeOf } from "vitest";
import { z } from "zod";

const State = Annotation.Root({ count: Annotation<number>, mood: Annotation<"calm" | "cross"> });
const child = new StateGraph(Annotation.Root({ count: Annotation<number>, secret: Annotation<string> }))
  .addNode("inner", () => new Command({ graph: Command.PARENT, update: { count: 1 }, goto: "called" }))
  .addEdge(START, "inner")
  .compile();

const builder = new StateGraph(State)
  .addNode("child", child, { defer: true })
  .addNode("called", async (state, runtime) => ({ count: (await child.invoke(state, runtime)).count }), {
    subgraphs: [child],
  })
  .addNode("whole", (state) => child.invoke(state))
  .addNode("object", { invoke: (state) => ({ count: state.count }) })
  .addNode("guarded", () => ({ mood: "calm" }), {
    retryPolicy: { maxAttempts: 2, retryOn: (error) => error.status === 429 },
    timeout: { idleTimeout: 5 },
    cachePolicy: { keyFunc: ([state]) => state.count, ttl: 5 },
    errorHandler: (state, { node, error }) =>
      new Command({ update: { count: state.count + node.length + error.message.length }, goto: END }),
  })
  .setNodeDefaults({ timeout: 10, errorHandler: (state) => ({ count: state.count }) })
  .addEdge(["child", "called"], "object");

// @ts-expect-error a misspelt source of a join
builder.addEdge(["child", "caled"], "object");
// @ts-expect-error a misspelt policy
builder.addNode("a", () => ({}), { retry: {} });
// @ts-expect-error an error handler's value of the wrong type
builder.addNode("a", () => ({}), { errorHandler: () => ({ count: "one" }) });
// @ts-expect-error an object whose invoke returns a misspelt key
builder.addNode("a", { invoke: () => ({ count: 1, mod: "calm" }) });
// @ts-expect-error a migration to a value of the wrong type
builder.compile({ version: 2, migrate: () => ({ count: "one" }) });

const graph = builder.compile({ version: 2, migrate: { 1: ({ total }) => ({ count: total }) } });
await graph.updateState({}, { mood: "cross" }, "called");
await graph.updateState({}, null, END);
// @ts-expect-error a misspelt node
await graph.updateState({}, { count: 1 }, "caled");
// @ts-expect-error a misspelt key
await graph.updateState({}, { cuont: 1 });
expectTypeOf((await graph.withConfig({ tags: ["a"] }).batch([{ count: 1 }]))[0]?.count).toEqualTypeOf<
  number | undefined
>();
expectTypeOf((await graph.batch([{}], {}, { returnExceptions: true }))[0])
  .extract<Error>()
  .toEqualTypeOf<Error>();

// Streams.
for await (const [namespace, mode, chunk] of await graph.stream(null, {
  streamMode: ["messages", "debug"],
  subgraphs: true,
})) {
  expectTypeOf(namespace).toEqualTypeOf<string[]>();
  if (mode === "messages") expectTypeOf(chunk[0]).toEqualTypeOf<Message>();
  else if (chunk.type === "checkpoint") expectTypeOf(chunk.payload.values.count).toEqualTypeOf<number>();
}
for await (const bytes of await graph.stream(null, { encoding: "text/event-stream" }))
  expectTypeOf(bytes).toEqualTypeOf<Uint8Array>();
// @ts-expect-error not a mode
await graph.stream(null, { streamMode: "tokens" });

// Questions and answers.
expectTypeOf(interrupt("Pay?", { responseSchema: z.enum(["yes", "no"]) })).toEqualTypeOf<"yes" | "no">();
const asking = new StateGraph(State, { interrupt: interrupt<{ amount: number }, boolean> })
  .addNode("ask", (state, runtime) => {
    // @ts-expect-error not this graph's question
    runtime.interrupt("Pay?");
    return { mood: runtime.interrupt({ amount: state.count }) ? "calm" : "cross" };
  })
  .compile();
expectTypeOf((await asking.invoke(new Command({ resume: true }))).__interrupt__).toEqualTypeOf<
  Interrupt<{ amount: number }>[] | undefined
>();
await asking.invoke(new Command({ resume: { someId: false } }));
// @ts-expect-error not this graph's answer
await asking.invoke(new Command({ resume: "yes" }));

// The functional API.
const repeat = task(
  { name: "repeat", key: (text) => text, cachePolicy: { keyFunc: ([text]) => text } },
  async (text: string, times: number) => text.repeat(times),
);
expectTypeOf(repeat).returns.toEqualTypeOf<Promise<string>>();
// @ts-expect-error an argument of the wrong type
repeat(1, 2);
// @ts-expect-error a task's option is called retry
task({ name: "a", retryPolicy: {} }, () => 1);

const workflow = entrypoint("workflow", async (times: number, runtime) => {
  const before = getPreviousState<string[]>() ?? [];
  const text = await repeat.with(runtime)("a", times);
  return entrypoint.final({ value: text, save: [...before, text] });
});
expectTypeOf(await workflow.invoke(2)).toEqualTypeOf<string>();
// @ts-expect-error an input of the wrong type
await workflow.invoke("2");
expectTypeOf(
  (await entrypoint("plain", () => ({ value: 1, save: 2 })).invoke({})).save,
).toEqualTypeOf<number>();
builder.addNode(
  "workflow",
  entrypoint("asNode", (state: typeof State.State) => ({ count: state.count })),
);
