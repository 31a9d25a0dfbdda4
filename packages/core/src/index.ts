export type { BaseStore, Cache } from "@perdure/checkpoint";
export { isPerdureError, PerdureError, type Saver, SaverError } from "@perdure/checkpoint";
export type { Interrupt, InterruptOptions } from "./calls/questions.ts";
export type { DrawableGraph, DrawnEdge, DrawnNode, DrawOptions } from "./drawing/drawable-graph.ts";
export { getConfig, getStore, getWriter, interrupt, isInterrupted } from "./engine/ambient-access.ts";
export type { Breakpoints, Configurable, RunConfig, StreamMode } from "./engine/run-config.ts";
export type { TaskEnd, TaskStart, ToolEvent } from "./engine/run-events.ts";
export type { ExecutionInfo, Runtime } from "./engine/runtime.ts";
export {
  BudgetExceededError,
  DeadlineExceededError,
  EmptyInputError,
  GraphDrained,
  GraphError,
  type GraphErrorCode,
  GraphInterrupt,
  GraphRecursionError,
  InvalidUpdateError,
  isGraphDrained,
  isGraphInterrupt,
  NodeTimeoutError,
  UnreachableNodeError,
} from "./errors/graph-error.ts";
export type { BatchOptions } from "./graph/batch.ts";
export { Command, type CommandParams, isCommand } from "./graph/command.ts";
export type { CompileOptions } from "./graph/compile.ts";
export {
  CompiledStateGraph,
  type WithInterrupts,
} from "./graph/compiled-state-graph.ts";
export { END, INTERRUPT, START } from "./graph/constants.ts";
export type {
  ConditionalEdgeRouter,
  GraphNode,
  NodeResult,
  StateDefinitionInit,
  StateOf,
  UpdateOf,
} from "./graph/graph-types.ts";
export type { NodeError } from "./graph/plan.ts";
export { Send } from "./graph/send.ts";
export {
  type GraphOptions,
  type NodeOptions,
  type NodePolicyOptions,
  StateGraph,
} from "./graph/state-graph.ts";
export type { HistoryOptions } from "./history/read-history.ts";
export type {
  Answer,
  CheckpointConfig,
  CheckpointMetadata,
  StateSnapshot,
  TaskSnapshot,
  ThreadStatus,
} from "./history/state-snapshot.ts";
export type { Amounts } from "./log/records.ts";
export type { CachePolicy } from "./policies/cache.ts";
export type { Limit } from "./policies/limit.ts";
export type { Migrate } from "./policies/migration.ts";
export type { RetryPolicy } from "./policies/retry.ts";
export { RunControl } from "./policies/run-control.ts";
export type { Timeout, TimeoutPolicy } from "./policies/timeout.ts";
export type { UndoneCall } from "./policies/undo.ts";
export {
  Annotation,
  AnnotationRoot,
  type AnnotationSpec,
  type StateType,
  type UpdateType,
} from "./state/annotation.ts";
export type { Channel, Reducer } from "./state/channel.ts";
export {
  addMessages,
  addMessages as messagesStateReducer,
  type Message,
  type MessageLike,
  type MessageRemoval,
  type Messages,
  MessagesAnnotation,
  MessagesValue,
  REMOVE_ALL_MESSAGES,
  removeMessage,
} from "./state/messages.ts";
export { Overwrite, type OverwriteValue } from "./state/overwrite.ts";
export {
  type InferStateSchemaUpdate,
  type InferStateSchemaValue,
  ReducedValue,
  StateSchema,
  type StateSchemaFields,
  UntrackedValue,
} from "./state/state-schema.ts";
export type { CheckpointChunk, StreamChunk, StreamPayloads } from "./stream/chunk-types.ts";
export type { GraphStream } from "./stream/graph-stream.ts";
export type { StateUpdate } from "./thread/update-state.ts";
export { type ClassCodec, registerClass } from "./values/register-class.ts";
