const UUID = /[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}/g;

const byFirst = ([a], [b]) => (a < b ? -1 : 1);

/** JSON with sorted keys. */
export const textOf = (value) =>
  JSON.stringify(value, (_key, item) =>
    item?.constructor === Object ? Object.fromEntries(Object.entries(item).sort(byFirst)) : item,
  );

export const sorted = (items) =>
  items
    .map((item) => [textOf(item), item])
    .sort(byFirst)
    .map(([, item]) => item);

export const withoutIds = (text) => text.replace(UUID, "id");

export const questionsOf = (interrupts) => sorted(interrupts.map(({ value }) => value));

export function valuesOf(values) {
  return values?.__interrupt__ ? { ...values, __interrupt__: questionsOf(values.__interrupt__) } : values;
}

export function errorOf(error) {
  if (/^Ambiguous update/.test(error.message)) return "AMBIGUOUS_UPDATE";
  return error.lc_error_code ?? error.code ?? (error.message || error.name);
}

/**
 * Allowed difference: as a node, a subgraph hands back its own writes and not its whole state. What they do
 * to the parent's state is still compared.
 */
export function updateOf(node, update) {
  return node?.child?.asNode && update ? "handed back" : update;
}

const isStopped = ({ result, interrupts, error }) => !result && (interrupts.length > 0 || error);

/** What both libraries must agree on in a snapshot. `latest` says that it was asked for by thread alone. */
export function snapshotOf(side, { values, next, metadata, tasks }, latest) {
  // Allowed difference: a node that has had an answer stays in `next` until it has finished.
  const due = tasks.filter((task) => next.includes(task.name) || isStopped(task)).map(({ name }) => name);
  return {
    values,
    next: latest ? [...new Set(due)] : next,
    source: metadata?.source,
    step: metadata?.step,
    parents: Object.keys(metadata?.parents ?? {})
      .map(withoutIds)
      .sort(),
    tasks: tasks.map((task) => taskOf(side, task, metadata, latest)),
  };
}

function taskOf(side, { name, path, interrupts, result, error, state }, { source }, latest) {
  const node = side.nodes.get(name);
  // Allowed difference: LangGraph goes on showing an error after the task has got past it, and a subgraph's
  // question after it has been answered. It shows no subgraph's state beside an error.
  const hasFailed = side.failedNode?.startsWith(name);
  const open = interrupts.filter(({ value }) => !node?.child || !side.answered.has(textOf(value)));
  // Allowed difference: LangGraph shows a subgraph that has ended with a command to the parent as still due.
  const hasExited = result && node?.child?.spec.single;
  // Allowed difference: after a replay, LangGraph shows what a subgraph kept on the branch that was left.
  const isStale = side.hasTravelled && node?.child?.checkpointer === true;
  const showsChild = state?.values && node.child.asNode && !hasFailed && !hasExited && !isStale;
  return {
    name,
    path,
    // Allowed difference: a question stays open across an update that leaves its node due.
    questions: source === "update" || (hasFailed && node.child) ? [] : questionsOf(open),
    result: updateOf(node, result),
    error: latest && side.hasJustFailed ? error?.message : undefined,
    state: showsChild ? snapshotOf(side, state, latest) : undefined,
  };
}

/** Snapshots, oldest first, each with the place of its parent. */
export function historyOf(side, snapshots) {
  const ids = snapshots.map(({ config }) => config.configurable.checkpoint_id);
  return snapshots.map((snapshot) => ({
    ...snapshotOf(side, snapshot, false),
    parent: ids.indexOf(snapshot.parentConfig?.configurable.checkpoint_id),
  }));
}
