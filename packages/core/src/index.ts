export { isPerdureError, PerdureError, type Saver, SaverError } from "@perdure/checkpoint";
export { interrupt, isInterrupted } from "./engine/interrupt.ts";
export type { Interrupt, InterruptOptions } from "./engine/questions.ts";
export type { Breakpoints, Configurable, RunConfig, StreamMode } from "./engine/run-config.ts";
export type { Runtime } from "./engine/runtime.ts";
export {
  EmptyInputError,
  GraphError,
  type GraphErrorCode,
  GraphInterrupt,
  GraphRecursionError,
  InvalidUpdateError,
  isGraphInterrupt,
  UnreachableNodeError,
} from "./errors/graph-error.ts";
export { Command, type CommandParams, isCommand } from "./graph/command.ts";
export type { CompileOptions } from "./graph/compile.ts";
export {
  CompiledStateGraph,
  type HistoryOptions,
  type StreamChunk,
  type StreamPayloads,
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
export { Send } from "./graph/send.ts";
export { type GraphOptions, type NodeOptions, StateGraph } from "./graph/state-graph.ts";
export type {
  Answer,
  CheckpointConfig,
  CheckpointMetadata,
  StateSnapshot,
  TaskSnapshot,
  ThreadStatus,
} from "./history/state-snapshot.ts";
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
export type { GraphStream } from "./stream/graph-stream.ts";
export { type ClassCodec, registerClass } from "./values/register-class.ts";
