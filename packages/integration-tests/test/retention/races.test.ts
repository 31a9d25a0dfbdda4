import { SaverError } from "@perdure/core";
import { encryptSaver, generateSecret, reencryptThread } from "@perdure/core/encryption";
import { pruneThread } from "@perdure/core/retention";
import { expect, test, vi } from "vitest";
import { hold, rejection } from "../support/async.ts";
import { chain, logs, THREAD_ID, thread } from "../support/graphs.ts";
import { intercept } from "../support/intercept.js";
import { onEachSaver } from "../support/savers.ts";
import { headerOf, observe, SHORT_LEASE_MS } from "../support/storage.ts";
import { dueIds, startHeldRun } from "./fixtures.ts";

const [OLD, NEW] = ["old", "new"].map((id) => ({ id, secret: generateSecret() }));
const nodes = { a: logs("a"), b: logs("b") };

onEachSaver("a call that meets upkeep", (open) => {
  test("a rollback succeeds though another process prunes just after the run has stopped", async () => {
    const other = await open();
    const pruned = [];
    const checkpointer = intercept(await open(), async (method, _request, proceed) => {
      if (method !== "claim") return proceed();
      const header = await headerOf(other);
      if (header?.status === "aborted") pruned.push(await pruneThread(other, THREAD_ID, { keep: 1 }));
      // While the run is stopping, the answer must not be overtaken by its release.
      return header?.status === "running" ? { claimed: false, header, now: Date.now() } : proceed();
    });
    const graph = chain(nodes, { checkpointer });
    await graph.invoke({ log: ["first"] }, thread);
    const { running } = await startHeldRun(checkpointer);
    const stopped = rejection(running);
    const { log } = await graph.invoke({ log: ["again"] }, { ...thread, multitaskStrategy: "rollback" });
    expect(log).toEqual(["first", "a", "b", "again", "a", "b"]);
    expect([(await stopped).name, pruned]).toEqual(["AbortError", [true]]);
  });

  test("a run whose lease has only just lapsed is not pruned, and finishes", async () => {
    const saver = await open();
    const cutOff = intercept(await open(), (method, _request, proceed) =>
      method === "renew"
        ? Promise.reject(new SaverError("STORAGE_UNAVAILABLE", "No connection."))
        : proceed(),
    );
    const { finish } = await startHeldRun(cutOff, THREAD_ID, { leaseMs: SHORT_LEASE_MS });
    await vi.waitUntil(async () => (await dueIds(saver)).length > 0, { timeout: 10_000 });
    for (const waitMs of [0, 60])
      expect(await rejection(pruneThread(saver, THREAD_ID, { keep: 1, waitMs }))).toMatchObject({
        code: "THREAD_BUSY",
      });
    const pruning = pruneThread(saver, THREAD_ID, { keep: 1, waitMs: 30_000 });
    expect((await finish()).log).toEqual(["a", "b"]);
    expect(await pruning).toBe(true);
  });

  test.for([
    ["invoke(null) passes a breakpoint", null, ["a", "b"]],
    ["an input replaces a pause", { log: ["new"] }, ["a", "new", "a"]],
  ])("%s though it had to wait for the thread's mail to be encrypted anew", async ([, input, log]) => {
    const graphOn = (checkpointer) => chain(nodes, { checkpointer, interruptBefore: ["b"] });
    const old = encryptSaver(await open(), { keys: [OLD] });
    await graphOn(old).invoke({}, thread);
    await old.post({ threadId: THREAD_ID, key: "mail", value: "" });

    const place = hold();
    const slow = intercept(await open(), (method, _request, proceed) =>
      method === "append" ? place.wait().then(proceed) : proceed(),
    );
    const rotating = reencryptThread(encryptSaver(slow, { keys: [NEW, OLD] }), THREAD_ID);
    await place.reached;
    const { saver, turnedAway } = observe(encryptSaver(await open(), { keys: [NEW, OLD] }));
    const waiting = turnedAway();
    const running = graphOn(saver).invoke(input, thread);
    await waiting;
    place.release();
    await rotating;
    expect((await running).log).toEqual(log);
  });
});
