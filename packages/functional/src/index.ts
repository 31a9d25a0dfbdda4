export {
  type Entrypoint,
  type EntrypointFinal,
  type EntrypointFunction,
  type EntrypointOptions,
  entrypoint,
  getPreviousState,
} from "./entrypoint.ts";
export { type Task, type TaskOptions, task } from "./task.ts";
