import type * as core from "@perdure/core";
import type * as functional from "@perdure/functional";

export const SIDES = ["perdure", "langgraph"] as const;
export type Side = (typeof SIDES)[number];

/** The package that each side's graphs come from. */
export const PACKAGES: Record<Side, string> = { perdure: "@perdure/core", langgraph: "@langchain/langgraph" };

/** What a workload may use: the names that both libraries export, under Perdure's types. */
export type Library = Pick<
  typeof core,
  | "Annotation"
  | "Command"
  | "END"
  | "interrupt"
  | "MessagesAnnotation"
  | "ReducedValue"
  | "Send"
  | "START"
  | "StateGraph"
  | "StateSchema"
> &
  Pick<typeof functional, "entrypoint" | "task"> & {
    /** LangGraph.js's opt-in key that stores only its writes. Every Perdure key does, so it has none. */
    readonly DeltaValue?: new <Value>(
      schema: ConstructorParameters<typeof core.ReducedValue<Value>>[0],
      options: { reducer: (value: Value, writes: Value[]) => Value },
    ) => core.ReducedValue<Value>;
  };

/** Imports one side only, so that a process never holds the other's code. */
export async function loadLibrary(side: Side): Promise<Library> {
  return {
    ...(await import(PACKAGES[side])),
    ...(side === "perdure" && (await import("@perdure/functional"))),
  };
}
