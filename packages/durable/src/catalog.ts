import { MAX_ID_LENGTH, type Saver } from "@perdure/checkpoint";
import { type CompiledStateGraph, GraphError, type RunConfig } from "@perdure/core";
import { type Program, quote, suggest } from "@perdure/core/extend";
import { DurableError } from "./durable-error.ts";

/** A compiled graph or an entrypoint. */
export type AnyGraph = Pick<CompiledStateGraph, "compiled">;
export type Graphs = Readonly<Record<string, AnyGraph>>;

/** What `start()` takes for a graph, and what its run's `result()` gives. */
export type InputOf<Graph> =
  Graph extends CompiledStateGraph<
    infer _State,
    infer _Update,
    infer _Node,
    infer Input,
    infer _Output,
    infer _Context,
    infer _Question,
    infer _Answer
  >
    ? Input
    : unknown;
export type OutputOf<Graph> =
  Graph extends CompiledStateGraph<
    infer _State,
    infer _Update,
    infer _Node,
    infer _Input,
    infer Output,
    infer _Context,
    infer _Question,
    infer _Answer
  >
    ? Output
    : unknown;

/** A graph as the runtime runs it. */
export interface KnownGraph {
  /** On the runtime's saver, and under the name that its threads are stored with. */
  readonly program: Program & { readonly name: string };
  /** From `withConfig`. */
  readonly defaults: RunConfig | undefined;
}

/** The graphs that a runtime knows. Each is stored under the `name` that it was compiled with, or else its key. */
export class Catalog {
  readonly #byKey = new Map<string, KnownGraph>();
  readonly #byName = new Map<string, KnownGraph>();

  constructor(graphs: Graphs, checkpointer: Saver, leaseMs: number) {
    for (const [key, graph] of Object.entries(graphs)) {
      const [program, defaults] = graph.compiled;
      const name = program.name ?? key;
      if (this.#byName.has(name) || name === "" || name.length > MAX_ID_LENGTH) {
        throw new GraphError(
          "INVALID_OPTION",
          `The graph ${quote(key)} needs a name of its own, of 1 to ${MAX_ID_LENGTH} characters, not ${quote(name)}.`,
        );
      }
      const known = { program: { ...program, name, checkpointer, leaseMs }, defaults };
      this.#byKey.set(key, known);
      this.#byName.set(name, known);
    }
  }

  get names(): string[] {
    return [...this.#byName.keys()];
  }

  /** The graph that a thread's header or an order names. */
  stored(name: string | null): KnownGraph | undefined {
    return name === null ? undefined : this.#byName.get(name);
  }

  /** What the threads of a graph are stored under, whether this runtime knows it or not. */
  nameOf(key: string): string {
    return this.#byKey.get(key)?.program.name ?? key;
  }

  /** The graph that a caller names. */
  require(name: string | null): KnownGraph {
    const known = (name !== null && this.#byKey.get(name)) || this.stored(name);
    if (known) return known;
    throw new DurableError(
      "UNKNOWN_GRAPH",
      name === null
        ? "The thread was run by a graph with no name, which no runtime can know. Give compile() a name."
        : `The runtime has no graph ${quote(String(name))}. ${suggest(String(name), this.#byKey.keys())}`,
    );
  }
}
