import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { headerOf } from "../support/storage.ts";
import { processGraphs } from "./process-graphs.js";
import { onEachSharedRuntime, onOneRuntime } from "./runtimes.ts";

const SCRIPT = fileURLToPath(new URL("./worker-process.js", import.meta.url));
const QUICK = { leaseMs: 1000, pollMs: 50 };
const DEFAULTS = { leaseMs: undefined, pollMs: undefined };

/** Starts a worker process, which is killed when the test ends. `said` gives the rest of its first line that starts with a word. */
function startWorker(location, settings = { options: QUICK }) {
  const child = spawn(process.execPath, [SCRIPT, JSON.stringify({ ...location, ...settings })], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const [lines, closed] = [[], once(child, "close")];
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await closed;
  });
  const said = async (word) =>
    (
      await vi.waitUntil(() => lines.find((line) => line.startsWith(word)), { timeout: 30_000, interval: 10 })
    ).slice(word.length + 1);
  return { child, lines, closed, said };
}

const graphs = processGraphs({ middle: ({ idempotencyKey }) => idempotencyKey, poison: () => "mended" });

onEachSharedRuntime("a worker process", ({ client, worker, locate }) => {
  test("that is killed has its run finished by another, under the same key", async () => {
    const run = await (await client({ graphs })).start("order", {});
    const { child, said } = startWorker(locate());
    const key = await said("held");
    child.kill("SIGKILL");
    await worker({ graphs });
    expect(await run.result()).toEqual({ log: [child.pid, key] });
  });

  test("that is frozen loses its run, and commits nothing when it thaws", async () => {
    const caller = await client({ graphs });
    const run = await caller.start("order", {});
    const { child, said } = startWorker(locate());
    const key = await said("held");
    child.kill("SIGSTOP");
    await worker({ graphs });
    await run.result();
    child.stdin.end("go");
    child.kill("SIGCONT");
    expect(await said("error")).toBe("LEASE_LOST");
    expect(await run.result()).toEqual({ log: [child.pid, key] });
  });

  test("exits by itself after stop(), with a run asleep", async () => {
    const run = await (await client({ graphs })).start("nap", 50_000);
    const { child, said, closed, lines } = startWorker(locate(), { options: { pollMs: 120_000 } });
    await Promise.all([said("ready"), run.stopped()]);
    child.kill("SIGTERM");
    expect([await closed, lines]).toEqual([[0, null], ["ready"]]);
  }, 40_000);
});

onOneRuntime(
  "processes on Postgres",
  ({ client, worker, locate, open }) => {
    test("hand a killed plain call over within 15 s by default", async () => {
      const saver = await open();
      const { child, said, closed } = startWorker(locate(), { plain: "thread" });
      const key = await said("held");
      child.kill("SIGKILL");
      await closed;
      const killedAt = Date.now();
      const runtime = await worker({ graphs, ...DEFAULTS });
      // The stored lease and not a stopwatch, which would time the machine. The next sweep is at most 3 s after it.
      expect((await headerOf(saver)).leaseExpiresAt - killedAt).toBeLessThanOrEqual(12_000);
      expect(await (await runtime.getRun("thread")).result()).toEqual({ log: [child.pid, key] });
    }, 60_000);

    test("fail a run that keeps killing its worker, and not its neighbours", async () => {
      const caller = await client({ graphs });
      const runs = [];
      for (const name of ["neighbour", "poison", "neighbour"]) runs.push(await caller.start(name, 0));
      const ended = Promise.allSettled(runs.map((run) => run.result()));
      let [outcomes, deaths] = [undefined, 0];
      while (outcomes === undefined && deaths <= 3) {
        const { closed } = startWorker(locate(), { options: { ...QUICK, maxRecoveries: 2 } });
        outcomes = await Promise.race([ended, closed.then(() => void deaths++)]);
      }
      expect(deaths).toBe(3);
      expect(outcomes).toMatchObject([
        { value: "innocent" },
        { reason: { code: "RUN_KEEPS_CRASHING", message: expect.stringContaining('"poison"') } },
        { value: "innocent" },
      ]);
    }, 60_000);
  },
  "postgres",
);
