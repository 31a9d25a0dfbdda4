import type { Channel, CompiledStateGraph, OverwriteValue, Runtime, Saver } from "@perdure/core";
import type { Library } from "../libraries/library.ts";
import { type ChatMessage, sampleMessage } from "./sample-data.ts";

export type Graph<State> = CompiledStateGraph<State, Partial<State>>;

export interface Counter {
  count: number;
}

export interface Conversation {
  messages: ChatMessage[];
}

interface Loop<State> {
  /** A definition of `State`, in any form that `StateGraph` takes. */
  readonly state: { readonly State: State };
  readonly node: (state: State, runtime: Runtime) => Promise<Partial<State>>;
  readonly until: (state: State) => boolean;
}

/** A list that writes are appended to. */
export function concatenated<Item>({
  Annotation,
}: Library): Channel<Item[], Item[] | OverwriteValue<Item[]>> {
  return Annotation<Item[]>({ reducer: (list, more) => list.concat(more), default: () => [] });
}

/** One node, named `work`, that runs until the state says to stop. */
export function loopGraph<State>(
  { StateGraph, START, END }: Library,
  checkpointer: Saver | undefined,
  { state, node, until }: Loop<State>,
): Graph<State> {
  // The builder checks updates against keys that it knows, which those of a type parameter are not.
  return new StateGraph(state as unknown as Record<string, Channel>)
    .addNode("work", node as (state: unknown) => Promise<Record<string, unknown>>)
    .addEdge(START, "work")
    .addConditionalEdges("work", (current) => (until(current as State) ? END : "work"), ["work", END])
    .compile({ checkpointer }) as unknown as Graph<State>;
}

export async function increment({ count }: Counter): Promise<Counter> {
  return { count: count + 1 };
}

/** One node that counts up to `steps`. */
export function counterGraph(library: Library, saver: Saver | undefined, steps: number): Graph<Counter> {
  const { Annotation } = library;
  return loopGraph(library, saver, {
    state: Annotation.Root({ count: Annotation<number> }),
    node: increment,
    until: ({ count }) => count >= steps,
  });
}

/** `length` nodes in a row, each of which adds one. */
export function chainGraph(
  { Annotation, StateGraph, START, END }: Library,
  checkpointer: Saver | undefined,
  length: number,
): Graph<Counter> {
  const builder = new StateGraph(Annotation.Root({ count: Annotation<number> }));
  let last: string = START;
  for (let at = 0; at < length; at++) {
    const name: string = `node${at}`;
    builder.addNode(name, increment);
    builder.addEdge(last, name);
    last = name;
  }
  return builder.addEdge(last, END).compile({ checkpointer });
}

/** One node that appends a 1 KB message a step, until there are at least `length`. */
export function conversationGraph(
  library: Library,
  saver: Saver | undefined,
  length: number,
  state: Loop<Conversation>["state"] = library.Annotation.Root({
    messages: concatenated<ChatMessage>(library),
  }),
): Graph<Conversation> {
  return loopGraph(library, saver, {
    state,
    node: async ({ messages }) => ({ messages: [sampleMessage(messages.length)] }),
    until: ({ messages }) => messages.length >= length,
  });
}
