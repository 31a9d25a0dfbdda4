import { collect } from "../support/async.ts";

/**
 * Stands for the graph that `build({ checkpointer })` makes. Each call builds it again on a newly opened saver,
 * so it knows only what the log says. `chunks` and `history` give whole lists.
 */
export function reopening(open, build) {
  const call =
    (method, finish = (result) => result) =>
    async (...args) =>
      finish(build({ checkpointer: await open() })[method](...args));
  return {
    invoke: call("invoke"),
    batch: call("batch"),
    stream: call("stream"),
    getState: call("getState"),
    updateState: call("updateState"),
    bulkUpdateState: call("bulkUpdateState"),
    chunks: call("stream", collect),
    history: call("getStateHistory", collect),
  };
}

/** A snapshot as `[step, source, log, next]`. */
export function outline({ metadata, values, next }) {
  return [metadata.step, metadata.source, values.log, next];
}

/** The newest of the snapshots after which `node` is to run. */
export function before(node, history) {
  return history.find(({ next }) => next.includes(node));
}
