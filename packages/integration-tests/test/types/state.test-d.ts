import {
  Annotation,
  Command,
  type GraphNode,
  type Interrupt,
  interrupt,
  type Message,
  MessagesAnnotation,
  MessagesValue,
  Overwrite,
  ReducedValue,
  removeMessage,
  START,
  StateGraph,
  StateSchema,
  UntrackedValue,
} from "@perdure/core";
import * as v from "valibot";
import { expectTypeOf } from "vitest";
import { z } from "zod";

const State = Annotation.Root({
  count: Annotation<number>,
  mood: Annotation<"calm" | "cross">({ default: () => "calm" }),
  notes: Annotation<string[], string>({ reducer: (notes, note) => [...notes, note], default: () => [] }),
});
expectTypeOf<typeof State.State>().toEqualTypeOf<{
  count: number;
  mood: "calm" | "cross";
  notes: string[];
}>();

const Schema = new StateSchema({
  length: z.string().transform((text) => text.length),
  label: v.optional(v.string(), "none"),
  tags: new ReducedValue(z.array(z.string()).default([]), {
    inputSchema: z.number(),
    reducer: (tags, n) => [...tags, n.toFixed()],
  }),
  total: new ReducedValue(z.number(), { reducer: (a, b) => a + b }),
  client: new UntrackedValue<{ close(): void }>(),
  messages: MessagesValue,
});
expectTypeOf<typeof Schema.State>().toEqualTypeOf<{
  length: number;
  label: string;
  tags: string[];
  total: number;
  client: { close(): void };
  messages: Message[];
}>();

// Updates that compile.
new StateGraph(State)
  .addNode("plain", (state) => ({ count: state.count + 1, mood: "cross" }))
  .addNode("async", async () => ({ notes: "one", mood: "calm" }))
  .addNode("nothing", () => {})
  .addNode("nothingAsync", async () => {})
  .addNode("empty", () => ({}))
  .addNode("either", (state) => (state.count > 1 ? { count: 0 } : { notes: "low" }))
  .addNode("maybe", async (state) => (state.count > 1 ? { count: 0 } : undefined))
  .addNode("overwrite", () => ({ notes: new Overwrite(["only"]) }))
  .addNode("command", () => new Command({ update: { mood: "cross" }, goto: "plain" }))
  .addNode("goto", async (state) => (state.count ? new Command({ goto: "plain" }) : { count: 1 }))
  .addNode("commands", () => [new Command({ update: { count: 1 } }), { notes: "two" }])
  .addNode("pairs", () => new Command({ update: [["notes", "a"]] }))
  .addNode("asks", () => ({ count: interrupt<string, number>("How many?") }))
  .addNode("sent", (args: { topic: string }) => ({ notes: args.topic }));
new StateGraph(Schema).addNode("a", () => ({ length: "text", tags: 3, total: 1, messages: "hello" }));
new StateGraph(MessagesAnnotation).addNode("a", () => ({
  messages: [{ role: "assistant", content: "hi", toolCalls: [] }, ["user", "hello"], removeMessage("1")],
}));

// Updates that do not.
const builder = new StateGraph(State);
// @ts-expect-error a misspelt key
builder.addNode("a", () => ({ cuont: 1 }));
// @ts-expect-error a misspelt key beside a right one
builder.addNode("a", () => ({ count: 1, ntoes: "x" }));
// @ts-expect-error the same in an async node
builder.addNode("a", async () => ({ count: 1, ntoes: "x" }));
// @ts-expect-error the same in one branch
builder.addNode("a", (state) => (state.count ? { count: 1 } : { count: 1, ntoes: "x" }));
// @ts-expect-error the same in a Command
builder.addNode("a", () => new Command({ update: { count: 1, ntoes: "x" } }));
// @ts-expect-error the same among several nodes
builder.addNode({ a: () => ({ count: 1, ntoes: "x" }) });
// @ts-expect-error the same in a sequence
builder.addSequence([["a", () => ({ count: 1, ntoes: "x" })]]);
// @ts-expect-error a value of the wrong type
builder.addNode("a", () => ({ mood: "angry" }));
// @ts-expect-error a whole value where the reducer takes one item
builder.addNode("a", () => ({ notes: ["x"] }));
// @ts-expect-error not an update
builder.addNode("a", () => "done");
// @ts-expect-error reading a misspelt key
builder.addNode("a", (state) => ({ count: state.cuont }));
// @ts-expect-error a schema's output where its input belongs
new StateGraph(Schema).addNode("a", () => ({ length: 4 }));

// Nodes declared apart from their graph.
const apart: GraphNode<typeof State> = async (state) => ({ count: state.count });
const older: typeof State.Node = (state) => ({ count: state.count });
const annotated = (state: typeof State.State): typeof State.Update => ({ count: state.count });
builder.addNode("apart", apart).addNode("older", older).addNode("annotated", annotated);

// Input, output, private keys and context.
const graph = new StateGraph({
  state: State,
  input: Annotation.Root({ question: Annotation<string> }),
  output: Annotation.Root({ answer: Annotation<string> }),
  context: z.object({ user: z.string(), tries: z.number().default(1) }),
})
  .addNode("reads", (state) => ({ answer: state.secret }), {
    input: Annotation.Root({ secret: Annotation<string> }),
  })
  .addNode("writes", (_state, runtime) => {
    expectTypeOf(runtime.context).toEqualTypeOf<{ user: string; tries: number }>();
    return { secret: runtime.idempotencyKey };
  })
  .addEdge(START, "writes")
  .compile();
const result = await graph.invoke({ question: "why" }, { context: { user: "u" } });
expectTypeOf(result.answer).toEqualTypeOf<string>();
expectTypeOf(result.__interrupt__).toEqualTypeOf<Interrupt[] | undefined>();
// @ts-expect-error not an output key
result.count;
// @ts-expect-error not an input key
await graph.invoke({ count: 1 });
// @ts-expect-error the context lacks a key
await graph.invoke({ question: "why" }, { context: {} });
// @ts-expect-error a misspelt option
await graph.invoke(null, { recursion_limit: 3 });
await graph.invoke(new Command({ resume: false, update: { count: 1 } }));
expectTypeOf((await graph.getState({})).values.count).toEqualTypeOf<number>();

new StateGraph(State, z.object({ user: z.string() })).addNode("a", (_state, { context }) => ({
  notes: context.user,
}));
new StateGraph(State, { context: Annotation.Root({ n: Annotation<number> }) }).addNode(
  "a",
  (_state, { context }) => ({ count: context.n }),
);
new StateGraph({ count: Annotation<number> }).addNode("a", (state) => ({ count: state.count + 1 }));

// Streams.
for await (const chunk of await graph.stream(null)) {
  expectTypeOf(chunk.reads?.answer).toEqualTypeOf<string | undefined>();
  // @ts-expect-error not a node
  chunk.raeds;
}
for await (const values of await graph.stream(null, { streamMode: "values" }))
  expectTypeOf(values.count).toEqualTypeOf<number>();
for await (const [mode, chunk] of await graph.stream(null, { streamMode: ["values", "updates"] })) {
  if (mode === "values") expectTypeOf(chunk.notes).toEqualTypeOf<string[]>();
  else expectTypeOf(chunk.writes?.count).toEqualTypeOf<number | undefined>();
}
