// What Perdure's other packages build on. It may change in any release.
export { callTask, type TaskDefinition } from "./calls/call-task.ts";
export { requireAttempt } from "./engine/ambient-access.ts";
export type { Face } from "./engine/program.ts";
export { attemptOf } from "./engine/runtime.ts";
export {
  ANYTHING,
  checkOptions,
  FUNCTION,
  type OptionRule,
  type OptionRules,
} from "./errors/check-options.ts";
export { compileProgram } from "./graph/compile.ts";
export { addEdge, addNode, createSpec } from "./graph/graph-spec.ts";
export { CACHE_POLICY } from "./policies/cache.ts";
export { RETRY_POLICY } from "./policies/retry.ts";
export { TIMEOUT } from "./policies/timeout.ts";
export { copyValue } from "./values/copy-value.ts";
