import { Annotation, Command, END, START, StateGraph } from "@perdure/core";

/** The config of a call on the thread `id`. */
export function onThread(id, options = {}) {
  return { ...options, configurable: { thread_id: id, ...options.configurable } };
}

export const THREAD_ID = "thread";
export const thread = onThread(THREAD_ID);

/** A key that appends, and starts empty. */
export function list() {
  return Annotation({ reducer: (all, more) => all.concat(more), default: () => [] });
}

/** A state with one key of each kind: `log` appends, and `value` keeps the last write. */
export const State = Annotation.Root({ log: list(), value: Annotation });

/** A node that appends `entry` to `log`. */
export function logs(entry) {
  return () => ({ log: [entry] });
}

/** A node or router that throws `error` on its first run, and is `action` afterwards. */
export function failsOnce(error, action) {
  let failed = false;
  return (...args) => {
    if (failed) return action(...args);
    failed = true;
    throw error;
  };
}

export function resume(answer) {
  return new Command({ resume: answer });
}

/** Runs the nodes one after another. The options are `compile`'s, and `state`. */
export function chain(nodes, { state = State, ...options } = {}) {
  return new StateGraph(state).addSequence(nodes).addEdge(START, Object.keys(nodes)[0]).compile(options);
}

/** Runs the nodes in one step. */
export function parallel(nodes, { state = State, ...options } = {}) {
  const builder = new StateGraph(state).addNode(nodes);
  for (const name of Object.keys(nodes)) builder.addEdge(START, name);
  return builder.compile(options);
}

/** Runs the node `turn` until the state's `count`, which it raises, reaches `turns`. `keys` are further state keys. */
export function loop(turns, action = () => {}, { keys = State.spec, ...options } = {}) {
  return new StateGraph(Annotation.Root({ ...keys, count: Annotation({ default: () => 0 }) }))
    .addNode("turn", async (state, runtime) => ({
      ...(await action(state, runtime)),
      count: state.count + 1,
    }))
    .addEdge(START, "turn")
    .addConditionalEdges("turn", ({ count }) => (count < turns ? "turn" : END))
    .compile(options);
}
