// What Perdure's other packages build on. It may change in any release.
export { callTask, type TaskDefinition } from "./calls/call-task.ts";
export { type Interrupt, toInterrupt } from "./calls/questions.ts";
export { callAs, currentAttempt, outsideAttempts } from "./engine/ambient.ts";
export { requireAttempt } from "./engine/ambient-access.ts";
export type { Attempt } from "./engine/attempt.ts";
export { stopAtDeadline, withBrakes } from "./engine/brakes.ts";
export { addressOf, toInvocation, toOrder } from "./engine/execute.ts";
export type { Host } from "./engine/host.ts";
export { hash, randomId } from "./engine/ids.ts";
export { nextTurn } from "./engine/next-turn.ts";
export { storedOutput } from "./engine/output.ts";
export type { Face, Program } from "./engine/program.ts";
export { type Request, readContext, readRequest } from "./engine/request.ts";
export { addTargets } from "./engine/routes.ts";
export { type Invocation, Run } from "./engine/run.ts";
export { checkConfig, mergeConfigs, threadIdOf } from "./engine/run-config.ts";
export { attemptOf } from "./engine/runtime.ts";
export type { Stop } from "./engine/stop.ts";
export { Stopper } from "./engine/stopper.ts";
export { isDispatch, type Target } from "./engine/task.ts";
export * from "./errors/check-options.ts";
export { abortError } from "./errors/graph-error.ts";
export { describe, pathText, quote, quoteAll, suggest } from "./errors/wording.ts";
export { compileProgram } from "./graph/compile.ts";
export { addEdge, addNode, createSpec } from "./graph/graph-spec.ts";
export { nodeNamed, type PlanNode } from "./graph/plan.ts";
export { stateAt } from "./log/log-reader.ts";
export type { LogEntry } from "./log/records.ts";
export {
  type Due,
  FORMAT_VERSION,
  type RunStatus,
  type StartRecord,
  type UndoFields,
} from "./log/records.ts";
export type { ThreadState } from "./log/thread-state.ts";
export { WAIT, waitsOf } from "./log/waits.ts";
export { CACHE_POLICY } from "./policies/cache.ts";
export { LIMIT } from "./policies/limit.ts";
export { RETRY_POLICY, retryDelay } from "./policies/retry.ts";
export { TIMEOUT } from "./policies/timeout.ts";
export { findUndo, registerUndo, type Undo } from "./policies/undo.ts";
export { type Binding, pendingOf } from "./thread/answers.ts";
export { claimThread } from "./thread/claim-thread.ts";
export * from "./thread/job-entries.ts";
export { DEFAULT_LEASE_MS } from "./thread/lease-keeper.ts";
export { patiently } from "./thread/retry-transient.ts";
export { endRun, startRun } from "./thread/run-records.ts";
export { SAVER, stateOfSaver } from "./thread/saver-state.ts";
export { serve } from "./thread/serve.ts";
export { Session, type ThreadAddress } from "./thread/session.ts";
export { StoreClock } from "./thread/store-clock.ts";
export { encodeError } from "./thread/stored-error.ts";
export { turnAhead, turnToResume } from "./thread/take-turn.ts";
export { copyValue } from "./values/copy-value.ts";
export { decode } from "./values/decode.ts";
export { Encoder } from "./values/encoder.ts";
export type { Tree } from "./values/tree.ts";
