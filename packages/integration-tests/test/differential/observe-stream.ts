import { questionsOf, sorted, textOf, updateOf, valuesOf, withoutIds } from "./observe.ts";

/**
 * What both libraries must agree on in a stream: each graph's chunks, in the order of its supersteps. Where
 * the modes show no border between two supersteps, their chunks are sorted together.
 */
export function chunksOf(nodes, chunks, { stream, waiting = [] }) {
  const parsed = chunks.map((chunk) => parse(chunk, stream));
  const graphs = new Map();
  for (const [at, { ns, mode, payload }] of parsed.entries()) {
    if (isLeftOut(nodes, parsed, at, waiting)) continue;
    if (!graphs.has(ns)) graphs.set(ns, [[]]);
    const steps = graphs.get(ns);
    const shown = [mode, payloadOf(nodes, mode, payload)];
    if (mode === "checkpoints" || (mode === "values" && !payload.__interrupt__)) steps.push([shown], []);
    else steps.at(-1).push(shown);
  }
  return sorted([...graphs].map(([ns, steps]) => [withoutIds(ns), steps.flatMap(sorted)]));
}

function parse(chunk, { streamMode, subgraphs }) {
  const labelled = Array.isArray(streamMode);
  const parts = subgraphs || labelled ? [...chunk] : [chunk];
  const ns = subgraphs ? parts.shift().join("|") : "";
  return { ns, mode: labelled ? parts.shift() : streamMode, payload: parts[0] };
}

function isLeftOut(nodes, parsed, at, waiting) {
  const { ns, mode, payload } = parsed[at];
  // Allowed difference: when some questions are answered, only their nodes and subgraphs run again.
  if (waiting.length > 0 && (ns !== "" || payload.__metadata__?.cached)) return true;
  if (mode === "checkpoints") return isOddCheckpoint(nodes, parsed.slice(0, at), parsed[at]);
  if (mode === "updates")
    return Object.entries(payload).some(([name, update]) => isExit(nodes.get(name), update));
  if (mode !== "tasks") return false;

  const [, end] = parsed.filter((other) => other.mode === mode && other.payload.id === payload.id);
  // Allowed difference: LangGraph streams a start with no end for a task that had finished before the call,
  // and for one whose subgraph stops at a breakpoint.
  if (end === undefined) return true;
  const { name, result, interrupts, error } = end.payload;
  if (nodes.get(name)?.child && textOf(result) === "{}" && interrupts.length === 0 && !error) return true;
  return isExit(nodes.get(name), result) || interrupts.some(({ value }) => waiting.includes(textOf(value)));
}

/** Allowed difference: for a node that gives a command to the parent, LangGraph at times streams an empty result. */
const isExit = (node, update) => node?.exit && textOf(update) === "{}";

function isOddCheckpoint(nodes, earlier, { ns, mode, payload }) {
  // Allowed difference: LangGraph saves a graph that is called from one with `checkpointer: false`.
  if (ns.split("|").some((part) => nodes.get(part.split(":")[0])?.child.checkpointer === false)) return true;
  if (payload.metadata.source !== "loop") return false;
  const before = earlier.findLast((other) => other.ns === ns && other.mode === mode);
  const ran = (before?.payload.next ?? []).map((name) => nodes.get(name));
  // Allowed difference: LangGraph streams no checkpoint at a breakpoint after a node, and makes none for a
  // step that ends its graph with a command to the parent.
  return ran.some((node) => node?.stopsAfter || (node?.exit && payload.next.length === 0));
}

function payloadOf(nodes, mode, payload) {
  if (mode === "custom") return payload;
  if (mode === "values" || payload.__interrupt__) return valuesOf(payload);
  if (mode === "updates") {
    return Object.fromEntries(
      Object.entries(payload).map(([name, update]) => [name, updateOf(nodes.get(name), update)]),
    );
  }
  if (mode === "checkpoints") {
    const { values, next, metadata, tasks } = payload;
    const names = tasks.map(({ name }) => name);
    return {
      values,
      next: next.toSorted(),
      source: metadata.source,
      step: metadata.step,
      tasks: names.sort(),
    };
  }
  const { name, input, result, interrupts } = payload;
  if ("input" in payload) return { name, input };
  // LangGraph's chunk has no place for what a task that a node calls returns.
  const node = nodes.get(name);
  return { name, result: node && updateOf(node, result), questions: questionsOf(interrupts) };
}
