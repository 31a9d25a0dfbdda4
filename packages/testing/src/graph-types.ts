import type { CompiledStateGraph } from "@perdure/core";
import type { OptionRule } from "@perdure/core/extend";

/** The types that a compiled graph or an entrypoint was made with. */
export type TypesOf<Graph> =
  Graph extends CompiledStateGraph<
    infer State,
    infer Update,
    infer Node,
    infer Input,
    infer Output,
    infer Context,
    infer Question,
    infer Answer
  >
    ? {
        state: State;
        update: Update;
        node: Node;
        input: Input;
        output: Output;
        context: Context;
        question: Question;
        answer: Answer;
      }
    : never;

export const GRAPH: OptionRule = [
  (value) => Array.isArray(Object(value).compiled),
  "a compiled graph or an entrypoint",
];
