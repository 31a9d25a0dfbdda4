import { keepsState, nodesOf } from "./random-spec.ts";

const isSend = ({ path }) => path[0] === "__pregel_push";
const idOf = (config) => config?.configurable.checkpoint_id;

/** What the rules below ask about a move, going by Perdure's side of the thread. */
function situationOf(move, { spec, nodes, history, state, steered, plainAnswerAt, features }) {
  const head = history.length - 1;
  const at = move.at ?? head;
  const parentOf = ({ parentConfig }) => history.find(({ config }) => idOf(config) === idOf(parentConfig));
  let origin = history[at];
  while (["update", "fork"].includes(origin.metadata.source)) origin = parentOf(origin);
  const live = at === head ? state.tasks : [];
  const hasCalls = ({ name }) => nodes.get(name).tasks || nodes.get(name).child;
  return {
    ...move,
    spec,
    nodes,
    forks: at < head,
    source: history[at].metadata.source,
    due: history[at].tasks,
    origin,
    ranLast: parentOf(origin)?.tasks ?? [],
    live,
    hasRun:
      features.has("subgraph with checkpointer true") ||
      history.some(({ tasks }) =>
        tasks.some(({ name, result }) => result && nodes.get(name)?.child?.checkpointer),
      ),
    /** The move is an update that leaves its node to be worked out. */
    infers: move.kind === "update" && move.update && !move.asNode,
    meddled: steered.size > 0 || ["update", "fork"].includes(parentOf(origin)?.metadata.source),
    unfinished: live
      .filter(({ name, result }) => !result && nodes.has(name))
      .map(({ name }) => nodes.get(name)),
    failedInside: live.some(({ name, error }) => error && nodes.get(name).child),
    steered: steered.has(at),
    answeredPlainly: plainAnswerAt === at,
    /** Some task of the step that is under way has finished. */
    finished: live.length > state.next.length,
    /** Some unfinished task of it has an answer, a task's result or a subgraph's progress to its name. */
    begun: live.some(
      (task) =>
        !task.result &&
        (task.answers ||
          task.state?.metadata ||
          ((task.interrupts.length > 0 || task.error) && hasCalls(task))),
    ),
  };
}

/** The moves on which the two libraries are meant to differ, by what Perdure does. */
const DIFFERENCES = {
  "a finished sibling is kept by a Command or an empty update": ({ kind, update, asNode, finished }) =>
    finished && (kind === "steer" || (kind === "update" && !update && !asNode)),
  "a task keeps its answers, results and subgraphs across an update or a Command": ({ kind, begun }) =>
    begun && (kind === "steer" || kind === "update"),
  "an answer is not used for a question that an update has changed": ({ kind, source }) =>
    kind === "answer" && source === "update",
  "a plain answer is used once, and not by the next call too": ({
    kind,
    questions,
    answeredPlainly,
    forks,
  }) => answeredPlainly && !forks && (kind === "continue" || kind === "steer" || questions !== undefined),
  "a plain answer in a called subgraph is not used by its caller too": ({ kind, questions, live, nodes }) =>
    kind === "answer" &&
    !questions &&
    nodesOf({ nodes: live.map(({ name }) => nodes.get(name)) }).some(
      ({ child, questions }) => child && (questions || child.calls > 1),
    ),
  "a subgraph that keeps its state runs when the call that reaches it is not an input": ({
    kind,
    due,
    nodes,
    hasRun,
  }) =>
    kind !== "input" &&
    kind !== "update" &&
    due.some(
      ({ name, interrupts }) =>
        hasRun && nodes.has(name) && keepsState(nodes.get(name)) && interrupts.length === 0,
    ),
  "an answer does not take another subgraph past its breakpoint": ({ kind, unfinished }) =>
    kind === "answer" &&
    nodesOf({ nodes: unfinished }).some(
      ({ child }) =>
        child &&
        child.spec.before.length + child.spec.after.length > 0 &&
        (unfinished.length > 1 || child.spec.depth > 1),
    ),
  "the questions of a subgraph in which another node failed are shown": ({ kind, failedInside }) =>
    kind === "answer" && failedInside,
  "after an update, a deferred node waits for all else that is due": ({ kind, due, spec, nodes, finished }) =>
    kind === "update" &&
    spec.nodes.some(({ defer }) => defer) &&
    (finished ||
      due.some(({ name }) => nodes.get(name)?.defer || spec.joins.some(({ target }) => target === name))),
  "nodes that ran side by side are a tie, also after a Command or an update": ({
    infers,
    meddled,
    ranLast,
  }) => infers && meddled && ranLast.length > 1,
  "a node whose question is not answered does not call its unsaved subgraph again": ({
    waiting,
    unfinished,
  }) =>
    waiting?.length > 0 && nodesOf({ nodes: unfinished }).some(({ child }) => child?.checkpointer === false),
  "naming the latest checkpoint does not run its finished tasks again": ({
    kind,
    at,
    forks,
    source,
    finished,
    begun,
  }) => kind === "continue" && at !== undefined && !forks && source !== "loop" && (finished || begun),
  "a Command leaves the checkpoint before it as it was": ({ steered }) => steered,
  "a Command's goto runs a deferred node, which LangGraph may never release": ({ goto, nodes }) =>
    goto?.some((name) => nodes.get(name).defer),
  "an update stands for the node that ran last, also if it was sent to": ({
    infers,
    ranLast,
    live,
    source,
    origin,
  }) => infers && [...ranLast, ...live, ...(source === "update" ? origin.tasks : [])].some(isSend),
  "an update does not stand for a node that new input dropped": ({ infers, origin, source }) =>
    infers && origin.metadata.source === "input" && (origin.parentConfig || source !== "input"),
  "an update as a joined or deferred node that is due takes its turn": ({ kind, asNode, due, nodes, spec }) =>
    kind === "update" &&
    (nodes.get(asNode)?.defer ||
      (due.some(({ name }) => name === asNode) && spec.joins.some(({ target }) => target === asNode))),
  "a fork takes a subgraph's kept state back too": ({ kind, forks, spec }) =>
    forks && kind !== "continue" && spec.nodes.some(keepsState),
  "a subgraph that keeps its state hands back only what it wrote in this call": ({ kind, live, spec }) =>
    (kind === "input" || kind === "update") && live.length > 0 && spec.nodes.some(keepsState),
};

/** Whether a move is to be left out, as it would only show a difference that is meant. */
export function isMeantToDiffer(move, ours) {
  if (ours.history.length === 0) return false;
  const situation = situationOf(move, ours);
  return Object.values(DIFFERENCES).some((applies) => applies(situation));
}
