import * as langGraph from "@langchain/langgraph";
import { MemorySaver } from "@perdure/checkpoint-memory";
import * as core from "@perdure/core";
import { task } from "@perdure/functional";
import { isMeantToDiffer } from "./allowed-differences.ts";
import { diceFor } from "./dice.ts";
import { nextMove } from "./next-move.ts";
import { textOf } from "./observe.ts";
import { keepsState, randomSpec } from "./random-spec.ts";
import { CONFLICT, Side } from "./side.ts";

const perdure = { ...core, MemorySaver, task };
const MOVES = 8;
const ROLLS = 40;

/**
 * Plays random moves on one random graph in both libraries, up to the first on which they differ. `features`
 * is what they were seen to agree on.
 */
export async function compare(seed) {
  const dice = diceFor(seed);
  const spec = randomSpec(dice);
  const [ours, theirs] = [new Side(perdure, spec), new Side(langGraph, spec)];
  const moves = [];
  const features = new Set();
  for (let rolls = 0; rolls < ROLLS && moves.length < (spec.saved ? MOVES : 2); rolls++) {
    const move = nextMove(dice, ours, moves.length);
    if (isMeantToDiffer(move, ours)) continue;
    moves.push(move);
    const played = featuresOfMove(move, ours);
    const actual = await ours.play(move);
    // Allowed difference: a run that ends at a half-filled join is an error.
    if (actual.error === "UNFILLED_JOIN") break;
    const expected = await theirs.play(move);
    if (textOf(actual) !== textOf(expected))
      return { spec, moves, features, difference: { actual, expected } };
    for (const feature of [...played, ...ours.features, ...featuresOfOutcome(actual)]) features.add(feature);
    if (actual.error === CONFLICT) break;
    // Allowed difference: after a replay, LangGraph's later calls find what a subgraph kept on any branch.
    if (move.at !== undefined && spec.nodes.some(keepsState)) break;
  }
  return { spec, moves, features };
}

function featuresOfMove({ kind, at, asNode, questions, waiting, stream }, { history }) {
  const forks = at < history.length - 1;
  const name = {
    input: forks ? "fork with an input" : history.length > 0 ? "later input" : "first input",
    continue: forks ? "replay" : "continuing",
    steer: "Command as input",
    update: forks ? "fork with an update" : `update ${asNode ? "with" : "without"} asNode`,
    answer: waiting?.length > 0 ? "some answers" : questions ? "answers by id" : "plain answer",
  }[kind];
  const modes = stream ? [stream.streamMode].flat() : [];
  return [name, ...modes.map((mode) => `${mode} stream ${stream.subgraphs ? "with" : "without"} subgraphs`)];
}

function featuresOfOutcome({ error, result, chunks }) {
  const atBreakpoint = textOf([result, chunks]).includes('"__interrupt__":[]');
  return [...(atBreakpoint ? ["breakpoint"] : []), ...(error === CONFLICT ? ["two writes to one key"] : [])];
}
