import { isPerdureError, PerdureError } from "@perdure/checkpoint";

/** The stable codes of the errors that `@perdure/core` raises. Each has an entry in docs/errors.md. */
export type GraphErrorCode =
  | "AMBIGUOUS_RESUME"
  | "CHANGED_IN_PLACE"
  | "CONTEXT_MISSING"
  | "EMPTY_INPUT"
  | "GRAPH_CHANGED"
  | "GRAPH_INTERRUPT"
  | "GRAPH_RECURSION_LIMIT"
  | "INVALID_CONCURRENT_GRAPH_UPDATE"
  | "INVALID_CONTEXT"
  | "INVALID_GRAPH"
  | "INVALID_GRAPH_NODE_RETURN_VALUE"
  | "INVALID_INPUT"
  | "INVALID_MESSAGE"
  | "INVALID_OPTION"
  | "INVALID_ROUTE"
  | "INVALID_THREAD_ID"
  | "INVALID_VALUE"
  | "LOG_DAMAGED"
  | "LOG_TOO_NEW"
  | "MISSING_CHECKPOINTER"
  | "MISSING_THREAD_ID"
  | "NOTHING_TO_RESUME"
  | "OUTSIDE_NODE"
  | "QUESTION_CHANGED"
  | "RUN_ABORTED"
  | "STREAM_IDLE"
  | "THREAD_DEADLOCK"
  | "UNKNOWN_CHECKPOINT"
  | "UNKNOWN_CLASS"
  | "UNKNOWN_INTERRUPT"
  | "UNKNOWN_NODE"
  | "UNKNOWN_STATE_KEY"
  | "UNREACHABLE_NODE"
  | "UNSTORABLE_VALUE"
  | "VALUE_TOO_DEEP"
  | "VALUE_TOO_LARGE";

/** Where an error arose, as far as that is known. */
export interface ErrorPlace extends ErrorOptions {
  readonly node?: string | undefined;
  /** The state key. */
  readonly key?: string | undefined;
}

/** A mistake in a graph, in its input or in the way that it was called. */
export class GraphError extends PerdureError<GraphErrorCode> {
  override name = "GraphError";
  readonly node: string | undefined;
  readonly key: string | undefined;

  constructor(code: GraphErrorCode, message: string, place: ErrorPlace = {}) {
    super(code, message, place.cause === undefined ? {} : place);
    this.node = place.node;
    this.key = place.key;
  }
}

/** An input or a node's result that the graph cannot take. */
export class InvalidUpdateError extends GraphError {
  override name = "InvalidUpdateError";
}

/** A call with no input and nothing to continue. */
export class EmptyInputError extends GraphError {
  override name = "EmptyInputError";
}

/** A node that no edge leads to. */
export class UnreachableNodeError extends GraphError {
  override name = "UnreachableNodeError";
}

/** The run needed more steps than `recursionLimit`. With a checkpointer, `invoke(null)` continues it. */
export class GraphRecursionError extends GraphError {
  override name = "GraphRecursionError";
  /** The nodes of the last few steps, oldest first. */
  readonly lastSteps: readonly (readonly string[])[];
  /** The state after the last step. */
  readonly state: Record<string, unknown>;

  constructor(limit: number, lastSteps: readonly (readonly string[])[], state: Record<string, unknown>) {
    super(
      "GRAPH_RECURSION_LIMIT",
      `The run reached its recursionLimit of ${limit} steps without finishing. Its last steps were ` +
        `${lastSteps.map((nodes) => nodes.join(" + ")).join(" → ")}. ` +
        "Give the loop a way out, or pass a higher recursionLimit.",
    );
    this.lastSteps = lastSteps;
    this.state = state;
  }
}

/** What `interrupt()` throws to leave the node. Catching it does not prevent the pause. */
export class GraphInterrupt extends GraphError {
  override name = "GraphInterrupt";

  constructor(node: string) {
    super("GRAPH_INTERRUPT", `Node ${JSON.stringify(node)} is waiting for an answer.`, { node });
  }
}

/** Tells the exception with which `interrupt()` leaves a node. */
export function isGraphInterrupt(error: unknown): error is GraphInterrupt {
  return isPerdureError(error, "GRAPH_INTERRUPT");
}

/** The reason with which the engine itself stops work. Named as the platform names an abort. */
export function abortError(message: string, cause?: unknown): GraphError {
  const error = new GraphError("RUN_ABORTED", message, { cause });
  error.name = "AbortError";
  return error;
}

export function logDamaged(problem: string, cause?: unknown): GraphError {
  return new GraphError("LOG_DAMAGED", `${problem}. Restore the thread from a backup, or delete it.`, {
    cause,
  });
}
