// A worker for a parent process: see processes.test.ts.
import { once } from "node:events";
import { writeSync } from "node:fs";
import { createRuntime } from "@perdure/durable";
import { backends } from "../support/backends.js";
import { processGraphs } from "./process-graphs.js";

const { backend, address, options, plain } = JSON.parse(process.argv[2]);
const { connect, disconnect } = backends.find(({ name }) => name === backend);
const checkpointer = await connect(address);
// Written at once, as the process may die on the next line.
const say = (line) => writeSync(1, `${line}\n`);
const graphs = processGraphs({
  checkpointer,
  async middle({ idempotencyKey }) {
    say(`held ${idempotencyKey}`);
    await once(process.stdin, "data");
    return "child";
  },
  poison() {
    say("poison");
    process.kill(process.pid, "SIGKILL");
  },
});

if (plain) await graphs.order.invoke({}, { configurable: { thread_id: plain } });
const runtime = createRuntime({
  graphs,
  checkpointer,
  onError: (error) => say(`error ${error.code}`),
  ...options,
});
await runtime.work();
process.once("SIGTERM", async () => {
  await runtime.stop();
  await disconnect(checkpointer);
});
say("ready");
