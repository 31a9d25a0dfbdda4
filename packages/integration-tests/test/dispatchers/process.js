import { createRequire } from "node:module";
import { SqliteSaver } from "@perdure/checkpoint-sqlite";
import { createRuntime } from "@perdure/durable";
import { entrypoint, task } from "@perdure/functional";
import { BullMQDispatcher } from "@perdure/queue-bullmq";

// A worker whose run never gets past its second task. It obeys "start" and "stop", and after that must end by itself.
const { path, queue, timing } = JSON.parse(process.argv[2]);
const first = task("first", () => "in the child");
const second = task("second", () => {
  process.send({ type: "held" });
  return new Promise(() => {});
});
const flow = entrypoint("flow", async () => [await first(), await second()]);
// More queues than an emitter takes listeners without a warning.
const idle = Array.from({ length: 12 }, (_, index) => [
  `idle${index}`,
  entrypoint(`idle${index}`, () => null),
]);

const errors = [];
const checkpointer = SqliteSaver.fromConnString(path);
const runtime = createRuntime({
  ...timing,
  graphs: { flow, ...Object.fromEntries(idle) },
  checkpointer,
  dispatcher: queue && new BullMQDispatcher(queue.url, { prefix: queue.prefix }),
  onError: (error) => errors.push(error.code),
});

process.on("message", async (order) => {
  if (order === "start") {
    await runtime.start("flow", {});
    process.send({ type: "started" });
    return;
  }
  await runtime.stop({ timeoutMs: 0 });
  await checkpointer.end();
  const loaded = Object.keys(createRequire(import.meta.url).cache);
  const drivers = ["ioredis", "pg"].filter((name) =>
    loaded.some((file) => file.includes(`/node_modules/${name}/`)),
  );
  process.send({ type: "stopped", errors, drivers }, () => process.disconnect());
});
await runtime.work();
process.send({ type: "ready" });
