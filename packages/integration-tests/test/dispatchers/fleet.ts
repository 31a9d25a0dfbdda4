import { fork } from "node:child_process";
import { once } from "node:events";
import { createRuntime } from "@perdure/durable";
import { BullMQDispatcher } from "@perdure/queue-bullmq";
import { expect, onTestFinished } from "vitest";
import { backends } from "../support/backends.js";
import { newPrefix } from "./queues.ts";

const sqlite = backends.find(({ name }) => name === "sqlite");

/** A worker sweeps once as it starts and then never within a test, so only the dispatcher can bring it work. */
export const NO_SWEEPS = { pollMs: 3_600_000 };

/**
 * Runtimes that share a saver's storage, and with a `url` a queue, as separate processes would. They are stopped with
 * the test. What they report is in `errors`, and fails the test unless it is taken out.
 */
export async function startFleet(url, graphs) {
  const [path, queue] = [await sqlite.create(), url && { url, prefix: newPrefix() }];
  const [members, children, errors] = [[], [], []];
  onTestFinished(async () => {
    await Promise.all(children.map((child) => child.kill()));
    await Promise.all(members.map(({ runtime }) => runtime.stop({ timeoutMs: 0 })));
    await Promise.all(members.map(({ checkpointer }) => sqlite.disconnect(checkpointer)));
    await sqlite.destroy(path);
    expect(errors).toEqual([]);
  });

  /** `through(dispatcher, saver)` may put something in front of the dispatcher, which is undefined with no queue. */
  const client = async ({ rateLimit, through = (dispatcher) => dispatcher, ...options } = {}) => {
    const checkpointer = await sqlite.connect(path);
    const runtime = createRuntime({
      graphs,
      checkpointer,
      dispatcher: through(
        queue && new BullMQDispatcher(url, { prefix: queue.prefix, rateLimit }),
        checkpointer,
      ),
      pollMs: 100,
      onError: (error) => errors.push(error),
      ...options,
    });
    members.push({ runtime, checkpointer });
    return runtime;
  };
  const worker = async (options) => {
    const runtime = await client(options);
    await runtime.work();
    return runtime;
  };
  const child = async (timing) => {
    const started = startChild({ path, queue, timing });
    children.push(started);
    await started.ready;
    return started;
  };
  return { client, worker, child, errors, prefix: queue?.prefix };
}

function startChild(settings) {
  const child = fork(new URL("./process.js", import.meta.url), [JSON.stringify(settings)], {
    execArgv: [],
    silent: true,
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  const closed = once(child, "close");
  const awaited = new Map();
  child.on("message", ({ type, ...rest }) => awaited.get(type)?.(rest));
  const message = (wanted) => {
    const arrival = new Promise((resolve, reject) => {
      awaited.set(wanted, resolve);
      closed.then(() => reject(new Error(`The process ended before it was ${wanted}. ${output}`)));
    });
    // Not every test awaits every message.
    arrival.catch(() => {});
    return arrival;
  };
  const ask = (order, answer) => {
    child.send(order);
    return message(answer);
  };
  return {
    ready: message("ready"),
    held: message("held"),
    start: () => ask("start", "started"),
    /** Resolves when the process has ended by itself. */
    stop: async () => ({ ...(await ask("stop", "stopped")), exitCode: (await closed)[0], output }),
    signal: (name) => child.kill(name),
    async kill() {
      child.kill("SIGKILL");
      await closed;
    },
  };
}
