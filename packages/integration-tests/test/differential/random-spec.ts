/** In no order, and in both cases, as the writes of a step apply in the order of their nodes' names. */
const LETTERS = ["m", "B", "x", "a", "Q", "d"];
/** A router with each kind of path map or with none, or the node's own `Command`. */
const STYLES = ["record", "list", "bare", "command", "command"];
const DEEPEST = 2;

/** Every node of a spec, at any depth. A node's name starts with that of the node which holds its graph. */
export function nodesOf(spec) {
  return spec.nodes.flatMap((node) => [node, ...(node.child ? nodesOf(node.child.spec) : [])]);
}

/** Whether the node holds a subgraph with `checkpointer: true`, at any depth. */
export function keepsState(node) {
  return nodesOf({ nodes: [node] }).some(({ child }) => child?.checkpointer === true);
}

/**
 * A valid graph as plain data. Edges and joins only lead forward. Routers and commands may also lead back,
 * which they do while the state's clock allows, so every run ends.
 */
export function randomSpec(dice, prefix = "", above = undefined) {
  const depth = prefix.length;
  const saved = above?.saved ?? dice.chance(92);
  const names = LETTERS.slice(0, 2 + dice.below(depth === 0 ? 5 : 2)).map((letter) => prefix + letter);
  const nodes = names.map((name) => ({ name, edges: [], routers: [] }));
  const spec = { depth, saved, nodes, entries: [names[0]], joins: [], before: [], after: [] };

  // Allowed difference: parallel commands to the parent all apply, where in LangGraph the first cuts its
  // siblings short. So a subgraph that gives such commands runs one node at a time.
  spec.single = above?.canExit && dice.chance(45);
  if (spec.single) chain(dice, spec);
  else weave(dice, spec);
  for (const node of nodes) node.ends = dice.chance(node.edges.length === 0 ? 85 : 10);
  if (saved && dice.chance(depth === 0 ? 25 : 12)) {
    spec.before = dice.some(names, 25);
    spec.after = dice.some(names, 20);
  }
  const sendable = deferSome(dice, spec);
  for (const node of nodes) fill(dice, spec, node, above);
  // Allowed difference: a subgraph that keeps its state is refused a second call in one step.
  // A node that fails has one task at a time too, or which of them fails would be down to timing.
  const isAlone = (node) => keepsState(node) || nodesOf({ nodes: [node] }).some(({ fails }) => fails);
  spec.sendable = sendable.filter((node) => !isAlone(node)).map(({ name }) => name);
  // LangGraph cannot read a thread whose failed step also wrote one plain key twice.
  if (nodesOf(spec).some(({ fails }) => fails)) for (const node of nodes) node.notes = false;
  return spec;
}

function chain(dice, { nodes }) {
  const names = nodes.map(({ name }) => name);
  for (const [at, node] of nodes.entries()) {
    if (dice.chance(40)) node.routers.push({ style: dice.pick(STYLES), targets: names.slice(0, at + 2) });
    else node.edges.push(...names.slice(at + 1, at + 2));
  }
}

function weave(dice, spec) {
  const { nodes } = spec;
  for (let at = 1; at < nodes.length; at++) connect(dice, spec, at);
  const open = openNodes(spec);
  for (const [at, node] of nodes.entries()) {
    const later = open.filter((other) => nodes.indexOf(other) > at && !node.edges.includes(other.name));
    if (later.length > 0 && dice.chance(15)) node.edges.push(dice.pick(later).name);
    for (const percent of [25, 15]) if (dice.chance(percent)) branch(dice, node, dice.pick(open).name);
  }
}

/**
 * The nodes that no join leads to, and so anything else may. Allowed difference: when a join and something
 * else trigger a node at once, LangGraph leaves it due after it has run, and runs it again on the next call.
 */
export function openNodes({ nodes, joins }) {
  return nodes.filter(({ name }) => !joins.some(({ target }) => target === name));
}

function connect(dice, spec, at) {
  const { name } = spec.nodes[at];
  const earlier = spec.nodes.slice(0, at);
  const kind = dice.weighted({ edge: 5, branch: 5, entry: 2, entryRouter: 1, join: at > 1 ? 4 : 0 });
  if (kind === "edge") dice.pick(earlier).edges.push(name);
  else if (kind === "branch") branch(dice, dice.pick(earlier), name);
  else if (kind === "entry") spec.entries.push(name);
  else if (kind === "entryRouter") {
    spec.entryRouter ??= { style: dice.pick(STYLES.slice(0, 3)), targets: [], sends: dice.chance(40) };
    spec.entryRouter.targets.push(name);
  } else {
    const first = dice.pick(earlier);
    const second = dice.pick(earlier.filter((node) => node !== first));
    const sources = earlier.filter((node) => node === first || node === second || dice.chance(15));
    spec.joins.push({ sources: sources.map((node) => node.name), target: name });
  }
}

function branch(dice, node, target) {
  const style = dice.pick(STYLES);
  // LangGraph takes one router for a node.
  const known = node.routers.find((router) => (router.style === "command") === (style === "command"));
  if (known) known.targets.push(target);
  else node.routers.push({ style, targets: [target], sends: dice.chance(35) });
}

/**
 * Gives the nodes that may be sent to. Allowed difference: a deferred node also waits for the deferred nodes
 * and pending `Send`s that can reach it. So next to one, only nodes that lead nowhere are deferred or sent to.
 */
function deferSome(dice, { nodes, joins }) {
  if (!dice.chance(30)) return nodes;
  const last = nodes.filter(
    ({ name, edges, routers }) =>
      edges.length + routers.length === 0 && !joins.some(({ sources }) => sources.includes(name)),
  );
  for (const node of dice.chance(40) ? last : [dice.pick(nodes.slice(1))]) node.defer = true;
  for (const node of last) node.last = true;
  return last;
}

function fill(dice, spec, node, above) {
  const { depth, saved } = spec;
  if (depth < DEEPEST && dice.chance(20)) node.child = randomChild(dice, spec, node, above);
  node.stopsAfter = spec.after.includes(node.name);
  if (node.child?.asNode) return;
  node.questions = saved && dice.chance(20) ? 1 + dice.below(2) : 0;
  // Allowed difference: LangGraph never runs a task whose caller has a breakpoint after it.
  node.tasks = !node.stopsAfter && dice.chance(15) ? 1 + dice.below(2) : 0;
  node.together = dice.chance(50);
  const plain = !node.child && !node.questions;
  // The first node always writes, so that the clock moves in every pass through a subgraph.
  node.silent = plain && node !== spec.nodes[0] && node.routers.length === 0 && dice.chance(15);
  node.notes = depth === 0 && dice.chance(12);
  node.fails = !node.questions && !node.silent && dice.chance(4);
  node.wraps = dice.chance(15);
  if (spec.single && dice.chance(45)) node.exit = { goto: dice.some(above.later, 40) };
}

function randomChild(dice, spec, node, above) {
  const checkpointer = dice.pick([undefined, undefined, undefined, false, spec.saved ? true : undefined]);
  // Allowed difference: as a node, a subgraph that keeps its state hands back only what it wrote in this call.
  // That comes to the same only under a parent which keeps its state too.
  const outlives = checkpointer === true && above !== undefined && !above.keepsAll;
  const asNode = !outlives && !node.routers.some(({ style }) => style === "command") && dice.chance(60);
  // Allowed difference: on a resume, LangGraph skips a second call of a subgraph that keeps its state.
  const calls = !asNode && checkpointer !== true && dice.chance(25) ? 2 : 1;
  const kept = checkpointer === true || above?.kept;
  const after = spec.nodes.slice(spec.nodes.indexOf(node) + 1);
  const later = node.last || spec.single ? [] : openNodes({ ...spec, nodes: after }).map(({ name }) => name);
  const child = randomSpec(dice, node.name, {
    saved: spec.saved && checkpointer !== false,
    kept,
    keepsAll: checkpointer === true,
    // Allowed difference: LangGraph loses a command to the parent that comes from a subgraph which keeps its
    // state, or from a node's second call.
    canExit: !kept && calls === 1 && !above?.twice,
    twice: calls === 2 || above?.twice,
    later,
  });
  const once = nodesOf(child).some(keepsState);
  return {
    spec: { ...child, asNode, setting: String(checkpointer ?? "unset") },
    checkpointer,
    asNode,
    calls: once ? 1 : calls,
    later,
    listed: dice.chance(50),
  };
}
