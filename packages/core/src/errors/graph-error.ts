import { isPerdureError, PerdureError } from "@perdure/checkpoint";
import { quote } from "./wording.ts";

/** The stable codes of the errors that `@perdure/core` raises. Each has an entry in docs/errors.md. */
export type GraphErrorCode =
  | "AMBIGUOUS_CALL"
  | "AMBIGUOUS_RESUME"
  | "AMBIGUOUS_UPDATE"
  | "BUDGET_EXCEEDED"
  | "CHANGED_IN_PLACE"
  | "CHECKPOINT_PRUNED"
  | "CONTEXT_MISSING"
  | "DEADLINE_EXCEEDED"
  | "EMPTY_INPUT"
  | "GRAPH_CHANGED"
  | "GRAPH_DRAINED"
  | "GRAPH_INTERRUPT"
  | "GRAPH_RECURSION_LIMIT"
  | "INTERRUPT_EXPIRED"
  | "INVALID_ANSWER"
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
  | "LOG_ENCRYPTED"
  | "LOG_TOO_NEW"
  | "MIGRATION_FAILED"
  | "MISSING_CHECKPOINTER"
  | "MISSING_THREAD_ID"
  | "NODE_TIMEOUT"
  | "NOTHING_TO_RESUME"
  | "OUTSIDE_NODE"
  | "QUESTION_CHANGED"
  | "RUN_ABORTED"
  | "RUN_UNDONE"
  | "STREAM_IDLE"
  | "SUBGRAPH_BUSY"
  | "THREAD_BUSY"
  | "THREAD_DEADLOCK"
  | "THREAD_EXISTS"
  | "THREAD_SLEEPING"
  | "UNFILLED_JOIN"
  | "UNKNOWN_CHECKPOINT"
  | "UNKNOWN_CLASS"
  | "UNKNOWN_INTERRUPT"
  | "UNKNOWN_NODE"
  | "UNKNOWN_STATE_KEY"
  | "UNKNOWN_SUBGRAPH"
  | "UNKNOWN_THREAD"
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

export function checkpointPruned(threadId: string): GraphError {
  return new GraphError(
    "CHECKPOINT_PRUNED",
    `That checkpoint of thread ${quote(threadId)} has been pruned. Take one from its history.`,
  );
}

/** A node or task ran, or showed no progress, for longer than its `timeout`. A retry policy retries it. */
export class NodeTimeoutError extends GraphError {
  override name = "NodeTimeoutError";
  readonly kind: "run" | "idle";
  readonly timeout: number;
  readonly elapsed: number;

  constructor(node: string, kind: "run" | "idle", timeout: number, elapsed: number) {
    const problem = kind === "run" ? "ran" : "showed no progress";
    super(
      "NODE_TIMEOUT",
      `${JSON.stringify(node)} ${problem} for its whole timeout of ${timeout} ms. Raise it, or add a retry policy.`,
      { node },
    );
    this.kind = kind;
    this.timeout = timeout;
    this.elapsed = elapsed;
  }
}

/** The run has spent its `budget`. With a checkpointer, `invoke(null)` with a larger one continues it. */
export class BudgetExceededError extends GraphError {
  override name = "BudgetExceededError";
  /** What ran out, such as `"tokens"`. */
  readonly resource: string;
  readonly limit: number;
  readonly spent: number;

  constructor(resource: string, limit: number, spent: number, needed: number) {
    super(
      "BUDGET_EXCEEDED",
      `The run needs ${needed} of ${JSON.stringify(resource)}, and its budget is ${limit}. Continue it with a larger budget.`,
    );
    this.resource = resource;
    this.limit = limit;
    this.spent = spent;
  }
}

/** The run's `deadline` has passed. With a checkpointer, `invoke(null)` with a later one continues it. */
export class DeadlineExceededError extends GraphError {
  override name = "DeadlineExceededError";
  readonly deadline: Date;

  constructor(deadline: Date) {
    super(
      "DEADLINE_EXCEEDED",
      `The run's deadline of ${deadline.toISOString()} has passed. Continue it with a later one.`,
    );
    this.deadline = deadline;
  }
}

/** The run stopped between two steps, as its `RunControl` asked. `invoke(null)` continues it. */
export class GraphDrained extends GraphError {
  override name = "GraphDrained";
  readonly reason: string;

  constructor(reason: string) {
    super(
      "GRAPH_DRAINED",
      `The run was drained (${reason}) before it finished. Continue it with invoke(null).`,
    );
    this.reason = reason;
  }
}

export function isGraphDrained(error: unknown): error is GraphDrained {
  return isPerdureError(error, "GRAPH_DRAINED");
}
