// Runs the order graph for a parent process: see startProcess.
import { once } from "node:events";
import { Command } from "@perdure/core";
import { backends } from "./backends.js";
import { orderGraph } from "./order-graph.js";

const { backend, address, leaseMs, holdAt } = JSON.parse(process.argv[2]);
const { connect, disconnect } = backends.find(({ name }) => name === backend);
const checkpointer = await connect(address);
const ran = [];

async function onNode(name, { idempotencyKey }) {
  ran.push(name);
  if (name !== holdAt) return;
  process.send({ type: "held", idempotencyKey });
  await once(process, "message");
}

process.send({ type: "ready" });
const [{ input, resume, config }] = await once(process, "message");
const outcome = await orderGraph(onNode, { checkpointer, leaseMs })
  .invoke(resume === undefined ? input : new Command({ resume }), config)
  .then(
    (output) => ({ output }),
    (error) => ({ code: error.code ?? String(error) }),
  );
await disconnect(checkpointer);
process.send({ type: "outcome", ...outcome, ran }, () => process.disconnect());
