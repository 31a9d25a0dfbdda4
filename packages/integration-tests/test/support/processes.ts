import { fork } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";

/**
 * Starts a process with a saver on the storage at `location`, ready to make one call of the order graph. It
 * stops inside the node `holdAt` until it is released, and is killed when the test ends.
 */
export async function startProcess(location, { leaseMs, holdAt } = {}) {
  const settings = JSON.stringify({ ...location, leaseMs, holdAt });
  const child = fork(new URL("./order-process.js", import.meta.url), [settings], { execArgv: [] });
  const closed = once(child, "close");
  const kill = async () => {
    child.kill("SIGKILL");
    await closed;
  };
  onTestFinished(kill);

  const message = (wanted) => {
    const arrival = new Promise((resolve, reject) => {
      child.on("message", ({ type, ...rest }) => type === wanted && resolve(rest));
      closed.then(([code]) => reject(new Error(`The process ended (${code}) before it was ${wanted}.`)));
    });
    // Not every test awaits every message.
    arrival.catch(() => {});
    return arrival;
  };
  const [held, outcome] = [message("held"), message("outcome")];
  await message("ready");
  return {
    /** Takes `{ input, config }` or `{ resume, config }`. */
    invoke: (call) => child.send(call),
    /** Resolves with `{ idempotencyKey }` of the node `holdAt`. */
    held,
    release: () => child.send("release"),
    /** Resolves with the nodes that `ran`, and the call's `output` or its error's `code`. */
    outcome,
    exitCode: closed.then(([code]) => code),
    freeze: () => child.kill("SIGSTOP"),
    thaw: () => child.kill("SIGCONT"),
    kill,
  };
}
