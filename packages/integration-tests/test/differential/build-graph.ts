import { hashOf } from "./dice.ts";

/** Appends what is new, so that a subgraph's whole list and its own entries add up to the same. */
const union = (left, right) => [...new Set([...left, ...right])];

/**
 * Allowed difference: as a node, a subgraph hands back only its own writes. The shared keys have reducers that
 * make this come to the same state.
 */
function stateOf({ Annotation }, spec) {
  const highest = () => Annotation({ reducer: (left, right) => Math.max(left, right), default: () => 0 });
  return Annotation.Root({
    clock: highest(),
    until: highest(),
    trail: Annotation({ reducer: union, default: () => [] }),
    [`own${spec.depth}`]: Annotation({ reducer: (left, right) => left.concat(right), default: () => [] }),
    ...(spec.depth === 0 && { note: Annotation() }),
  });
}

const digest = (name, state) =>
  hashOf(name + JSON.stringify(Object.entries(state).sort(([a], [b]) => (a < b ? -1 : 1))));

/**
 * The spec as a graph of either library. Each node's behaviour follows from all of the state that it is
 * given. `world` hears what happens.
 */
export function buildGraph(library, spec, world, checkpointer) {
  const { StateGraph, START, END } = library;
  const builder = new StateGraph(stateOf(library, spec));
  for (const node of spec.nodes) {
    const { child, routers, defer } = node;
    const graph = child && buildGraph(library, child.spec, world, child.checkpointer);
    const ends = [
      ...(routers.find(({ style }) => style === "command")?.targets ?? []),
      ...(child?.later ?? []),
    ];
    builder.addNode(node.name, child?.asNode ? graph : actionOf(library, spec, node, world, graph), {
      defer,
      ends: [...new Set(ends)],
      ...(child?.listed && !child.asNode && { subgraphs: [graph] }),
    });
  }
  const addRouter = (from, router) => {
    const { style } = router;
    const targets = [...new Set(router.targets), END];
    const label = (route) => (style === "record" && typeof route === "string" ? `to ${route}` : route);
    const paths = { record: Object.fromEntries(targets.map((to) => [label(to), to])), list: targets }[style];
    const route = (state) => {
      world.saw(paths ? "router with a path map" : "router without a path map");
      const routes = routesOf(library, spec, from, router, state, world).map(label);
      return routes.length === 1 ? routes[0] : routes;
    };
    builder.addConditionalEdges(from, route, paths);
  };
  for (const entry of spec.entries) builder.addEdge(START, entry);
  if (spec.entryRouter) addRouter(START, spec.entryRouter);
  for (const { name: from, edges, routers, ends } of spec.nodes) {
    for (const to of edges) builder.addEdge(from, to);
    if (ends) builder.addEdge(from, END);
    for (const router of routers.filter(({ style }) => style !== "command")) addRouter(from, router);
  }
  for (const { sources, target } of spec.joins) builder.addEdge(sources, target);
  return builder.compile({ checkpointer, interruptBefore: spec.before, interruptAfter: spec.after });
}

function routesOf({ Send, END }, spec, from, router, state, world) {
  const place = (name) => spec.nodes.findIndex((node) => node.name === name);
  const { clock, until, trail } = state;
  const routes = [...new Set(router.targets)].flatMap((to) => {
    const roll = digest(from + to, state);
    const back = place(to) <= place(from);
    if (roll % 4 === 0 || (back && clock >= until)) return [];
    if (back) world.saw("cycle");
    if (!router.sends || !spec.sendable.includes(to)) return [to];
    world.saw("Send");
    const copies = back || roll % 3 === 0 ? [0] : [1, 0];
    return copies.map((nth) => new Send(to, { clock: clock + nth, until, trail }));
  });
  if (routes.length === 0) return [END];
  return spec.single ? [routes[digest(from, state) % routes.length]] : routes;
}

function actionOf(library, spec, node, world, child) {
  const { Command, interrupt, task } = library;
  const { name } = node;
  const work = task(`task_${name}`, async (given) => {
    world.ran(`task_${name} ${given}`);
    world.saw("task");
    return hashOf(given) % 1000;
  });
  return async (state, runtime) => {
    const roll = digest(name, state);
    const stamp = `${name}@${state.clock}#${roll % 10_000}`;
    const heard = [];
    const jobs = Array.from({ length: node.tasks }, (_, nth) => `${stamp}/${nth}`);
    if (node.together) heard.push(...(await Promise.all(jobs.map((job) => work(job)))));
    else for (const job of jobs) heard.push(await work(job));
    for (let nth = 0; nth < (child ? node.child.calls : 0); nth++) {
      const output = await child.invoke({ clock: state.clock + nth, until: state.until, trail: [stamp] });
      heard.push(digest(name, output) % 1000);
      world.saw("subgraph called in a node");
    }
    for (let nth = 0; nth < node.questions; nth++) heard.push(interrupt({ stamp, nth }));
    if (node.fails) await world.failOnce(name);

    world.ran(stamp);
    world.saw(`node at depth ${spec.depth}`);
    if (spec.setting) world.saw(`subgraph with checkpointer ${spec.setting}`);
    if (spec.asNode) world.saw("subgraph as a node");
    if (node.defer) world.saw("deferred node");
    if (spec.joins.some(({ target }) => target === name)) world.saw("join");
    runtime.writer({ stamp, step: runtime.metadata.langgraph_step });
    if (node.silent) return roll % 2 === 0 ? undefined : {};

    const shared = { clock: state.clock + 1, trail: [[stamp, ...heard].join(" ")] };
    if (node.exit && roll % 3 > 0) {
      world.saw("Command.PARENT");
      return new Command({ graph: Command.PARENT, update: shared, goto: node.exit.goto });
    }
    const update = { ...shared, [`own${spec.depth}`]: [name], ...(node.notes && { note: stamp }) };
    const router = node.routers.find(({ style }) => style === "command");
    if (!router) return node.wraps ? new Command({ update }) : update;
    world.saw("Command with update and goto");
    return new Command({
      update,
      goto: routesOf(library, spec, name, router, { ...state, ...shared }, world),
    });
  };
}
