import { textOf } from "./observe.ts";
import { openNodes } from "./random-spec.ts";

function randomStream(dice, { saved }) {
  if (dice.chance(25)) return undefined;
  const several = [
    "values",
    ...dice.some(["updates", "custom"], 80),
    ...dice.some(saved ? ["tasks", "checkpoints"] : ["tasks"], 35),
  ];
  return {
    streamMode: dice.chance(20) ? dice.pick(["values", "updates", "custom"]) : several,
    subgraphs: dice.chance(60),
  };
}

/** What a user might do next with the thread, as plain data. */
export function nextMove(dice, { spec, state, history, questions }, nth) {
  const stream = randomStream(dice, spec);
  const until = (state?.values.clock ?? 0) + dice.below(6);
  const input = { until, trail: [`input ${nth}`] };
  if (history.length === 0) return { kind: "input", input, stream };

  const names = spec.nodes.map(({ name }) => name);
  const update = { trail: [`edit ${nth}`], own0: ["edit"] };
  const stopped = state.next.length > 0;
  const kind = dice.weighted({
    answer: questions.length > 0 ? 24 : 0,
    continue: questions.length > 0 || !stopped ? 1 : 20,
    input: stopped ? 1 : 4,
    steer: 1,
    update: 3,
    replay: 2,
    forkByUpdate: 2,
    forkByInput: 1,
  });
  const at = dice.below(history.length);
  const asNode = dice.chance(60) ? dice.pick(names) : undefined;
  if (kind === "input") return { kind, input, stream };
  if (kind === "continue") return { kind, stream };
  if (kind === "steer")
    return { kind, update, goto: dice.some(openNodes(spec), 25).map(({ name }) => name), stream };
  if (kind === "update") return { kind, update: dice.chance(85) ? update : null, asNode };
  if (kind === "replay") return { kind: "continue", at, stream };
  if (kind === "forkByUpdate") return { kind: "update", at, update, asNode };
  if (kind === "forkByInput") return { kind: "input", at, input, stream };

  const answer = `answer ${nth}`;
  // Allowed difference: a plain answer to several questions is refused.
  if (questions.length === 1 && dice.chance(50)) return { kind, answer, stream };
  const all = questions.map(({ value }) => textOf(value)).sort();
  const chosen = dice.chance(60) ? all : [dice.pick(all), ...dice.some(all, 30)];
  return { kind, answer, questions: chosen, waiting: all.filter((one) => !chosen.includes(one)), stream };
}
