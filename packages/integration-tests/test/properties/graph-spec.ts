import fc from "fast-check";
import { EDITS, PAYLOADS, SHARED } from "./random-data.ts";

/** The keys that a subgraph shares with its parent. Their reducers can take a whole value as a write. */
export const CROSSING = ["concat", "merge", "prose", "messages"];

const sometimes = (arbitrary, oneIn) =>
  fc.oneof({ arbitrary: fc.constant(null), weight: oneIn - 1 }, arbitrary);

function nodeSpec(depth) {
  return fc.record({
    writes: fc.subarray(depth === 0 ? Object.keys(SHARED) : CROSSING, { maxLength: 3 }),
    overwrites: fc.boolean(),
    edits: fc.array(fc.nat(EDITS.length - 1), { maxLength: 3 }),
    payload: fc.nat(PAYLOADS.length - 1),
    /** How many turns of the event loop it takes, so that siblings finish apart. */
    turns: fc.nat(2),
    questions: fc.constantFrom(0, 0, 0, 0, 1, 2),
    tasks: sometimes(fc.constantFrom("in turn", "at once", "nested", "asking", "caught", "race"), 2),
    trouble: sometimes(fc.constantFrom("retried", "handled"), 4),
    steering: fc.constantFrom("edge", "router", "router", "command", depth > 0 ? "parent" : "command"),
    targets: fc.array(fc.nat(), { minLength: 1, maxLength: 3 }),
    sends: fc.constantFrom(0, 0, 0, 1, depth > 0 ? 0 : 3),
    carries: fc.constantFrom("item", "own", "state"),
    defer: sometimes(fc.constant(true), 6),
    child: depth >= 2 ? fc.constant(null) : sometimes(childSpec(depth + 1), depth === 0 ? 3 : 5),
  });
}

function shape(depth) {
  return {
    nodes: fc.array(nodeSpec(depth), { minLength: 1, maxLength: depth === 0 ? 4 : 2 }),
    lastStep: fc.integer({ min: depth === 0 ? 2 : 1, max: depth === 0 ? 5 : 2 }),
    breakpoint: sometimes(fc.nat(), 4),
    join: fc.boolean(),
  };
}

function childSpec(depth) {
  return fc.record({
    ...shape(depth),
    called: fc.constantFrom("as a node", "in a node"),
    kept: sometimes(fc.constant(true), 4),
  });
}

/** A graph, and what its user does besides answering it. */
export const graphSpec = fc.record({
  ...shape(0),
  durability: fc.constantFrom("sync", "sync", "sync", "async", "exit"),
  updatesState: fc.boolean(),
  forksAt: sometimes(fc.nat(), 2),
});
