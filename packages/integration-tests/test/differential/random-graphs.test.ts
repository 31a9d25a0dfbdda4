import { setMaxListeners } from "node:events";
import { expect, test } from "vitest";
import { compare } from "./compare.ts";

const SEED = Number(process.env.PERDURE_SEED ?? 20_270_102);
const SCALE = Number(process.env.PERDURE_SCALE ?? 1);
const GRAPHS = Math.ceil(400 * SCALE);

/** Each must have really happened, with both libraries agreeing, in at least this share of the graphs. */
const LEAST_SHARES = [
  [
    0.1,
    [
      "cycle",
      "router with a path map",
      "router without a path map",
      "Send",
      "Command with update and goto",
      "join",
      "deferred node",
      "task",
      "node at depth 1",
      "subgraph as a node",
      "subgraph called in a node",
      "subgraph with checkpointer unset",
      "later input",
      "continuing",
      "Command as input",
      "plain answer",
      "answers by id",
      "breakpoint",
      "replay",
      "fork with an input",
      "fork with an update",
      "update with asNode",
      "update without asNode",
      ...["values", "updates", "custom", "tasks", "checkpoints"].flatMap((mode) => [
        `${mode} stream with subgraphs`,
        `${mode} stream without subgraphs`,
      ]),
    ],
  ],
  [
    0.03,
    [
      "Command.PARENT",
      "node at depth 2",
      "subgraph with checkpointer true",
      "subgraph with checkpointer false",
      "history of a subgraph",
      "failing node",
    ],
  ],
  [0.005, ["some answers", "two writes to one key"]],
];

// LangGraph adds a listener to one signal for each task of a step.
setMaxListeners(1000);

test(
  "random graphs give the same results, chunks, state and history as in LangGraph",
  async () => {
    const counts = new Map();
    for (let nth = 0; nth < GRAPHS; nth++) {
      const { spec, moves, features, difference } = await compare(`${SEED}/${nth}`);
      if (difference) {
        const story = `Graph ${nth} of seed ${SEED}: ${JSON.stringify(spec)}\nMoves: ${JSON.stringify(moves)}`;
        expect(difference.actual, story).toEqual(difference.expected);
        expect.unreachable(story);
      }
      for (const feature of features) counts.set(feature, (counts.get(feature) ?? 0) + 1);
    }
    for (const [share, features] of LEAST_SHARES) {
      for (const feature of features)
        expect.soft(counts.get(feature) ?? 0, feature).toBeGreaterThanOrEqual(Math.floor(share * GRAPHS));
    }
  },
  120_000 * Math.max(SCALE, 1),
);
