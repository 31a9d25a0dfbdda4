import { interrupt } from "@perdure/core";
import { deleteThread } from "@perdure/core/retention";
import { entrypoint } from "@perdure/functional";
import { expect, test, vi } from "vitest";
import { gate } from "../support/async.ts";
import { failsOnce, parallel } from "../support/graphs.ts";
import { intercept } from "../support/intercept.js";
import { crashable } from "../support/storage.ts";
import { eventually, HOUR, onEachRuntime, onOneRuntime, reaches, skip } from "./runtimes.ts";

const flow = entrypoint("flow", (how) =>
  how === "fail" ? Promise.reject(new Error("No.")) : how === "ask" ? interrupt("?") : how,
);
const graphs = { flow };
const eventsOf = (hook) => hook.mock.calls.map(([event]) => event);

onEachRuntime("a hook", ({ open, client, worker, errors }) => {
  test("hears of each kind of stop once when nothing goes wrong", async () => {
    const heard = [];
    const hooks = Object.fromEntries(
      ["onPause", "onFailure", "onFinish", "onCancel"].map((name) => [
        name,
        (event) => heard.push([name, event]),
      ]),
    );
    const runtime = await worker({ graphs, hooks, hookRetryMs: 60_000 });
    for (const how of ["end", "fail", "ask"]) {
      const run = await runtime.start("flow", how, { threadId: "t" });
      await run.stopped();
      await run.cancel();
    }
    // Hooks are called in no promised order.
    await eventually(() => Object.fromEntries(heard)).toMatchObject({
      onFinish: { status: "done", output: "end" },
      onFailure: { status: "failed", error: { message: "No." } },
      onPause: { status: "paused", interrupts: [{ value: "?" }] },
      onCancel: { status: "cancelled" },
    });
    expect(heard).toHaveLength(4);
    expect(new Set(heard.map(([, { eventId }]) => eventId)).size).toBe(4);
    const saver = await open();
    await eventually(() => saver.readEntries({ threadId: "t", prefix: "pending/", limit: 9 })).toEqual([]);
  });

  test("is called again with the same event after an error, and after its process died", async () => {
    const { saver, crash } = crashable(await open());
    const dying = vi.fn(failsOnce(new Error("Chat is down."), crash));
    const run = await (await client({ graphs })).start("flow", "ask");
    await worker({
      graphs,
      checkpointer: saver,
      hooks: { onPause: dying },
      onError: (error) => error.code || errors.push(error),
    });
    await eventually(() => dying.mock.calls.length).toBe(2);
    expect(errors.splice(0)).toMatchObject([{ message: "Chat is down." }]);
    await run.resume("yes");
    const onPause = vi.fn();
    await worker({ graphs, hooks: { onPause } });
    await eventually(() => eventsOf(onPause)[0]).toEqual(eventsOf(dying)[0]);
    expect(await run.result()).toBe("yes");
  });

  test("is called though the process died right after the run's last commit", async () => {
    const { saver, crash } = crashable(await open());
    const checkpointer = intercept(saver, (method, request, proceed) =>
      proceed().finally(() => method === "append" && request.release && crash()),
    );
    const [lost, onFinish] = [vi.fn(), vi.fn()];
    const run = await (await client({ graphs })).start("flow", "end");
    await worker({ graphs, checkpointer, hooks: { onFinish: lost }, onError() {} });
    await run.result();
    await worker({ graphs, hooks: { onFinish } });
    await eventually(() => eventsOf(onFinish)[0]).toMatchObject({ id: run.id, output: "end" });
    expect(lost).not.toHaveBeenCalled();
  });
});

onOneRuntime("a hook's own doings", ({ open, worker }) => {
  test.each([
    ["resume", "done"],
    ["cancel", "cancelled"],
  ])("may %s its run, and hold it up in no way", async (method, status) => {
    const onPause = async ({ threadId, id }) => {
      await (await runtime.getRun(threadId, id))[method]("yes");
      await gate().opened;
    };
    const runtime = await worker({ graphs, hooks: { onPause }, concurrency: 1, hookRetryMs: HOUR });
    await reaches(await runtime.start("flow", "ask"), status);
  });

  test("may delete its thread, which then stays deleted", async () => {
    const [saver, deleted] = [await open(), gate()];
    const onFinish = ({ threadId }) => deleteThread(saver, threadId, { waitMs: 10_000 }).then(deleted.open);
    const runtime = await worker({ graphs, hooks: { onFinish } });
    await runtime.start("flow", "end");
    await deleted.opened;
    await runtime.idle();
    expect((await saver.list({ limit: 9 })).threads).toEqual([]);
  });

  test("are repeated for a question that is still open at the next pause", async () => {
    const ask = (question) => () => ({ log: [interrupt(question)] });
    const onPause = vi.fn();
    const runtime = await worker({
      graphs: { both: parallel({ a: ask("a"), b: ask("b") }) },
      hooks: { onPause },
      hookRetryMs: HOUR,
    });
    const run = await runtime.start("both", {});
    await run.resume({ [(await run.stopped()).interrupts[0].id]: "yes" });
    await runtime.idle();
    expect(eventsOf(onPause).map(({ interrupts }) => interrupts.map(({ value }) => value))).toEqual([
      ["a", "b"],
      ["b"],
    ]);
  });

  test("may retry its failed run", async () => {
    const flaky = entrypoint(
      "flaky",
      failsOnce(new Error("Once."), () => "mended"),
    );
    const onFailure = async ({ threadId }) => (await runtime.getRun(threadId)).retry();
    const runtime = await worker({ graphs: { flaky }, hooks: { onFailure }, hookRetryMs: HOUR });
    await reaches(await runtime.start("flaky", 0), "done");
  });

  test("are repeated at doubling waits, up to ten minutes", async () => {
    const onFinish = vi.fn(() => Promise.reject(new Error("Down.")));
    const runtime = await worker({ graphs, hooks: { onFinish }, hookRetryMs: 180_000, onError() {} });
    await runtime.start("flow", "end");
    const counts = [];
    for (const minutes of [0, 2, 1, 5, 1, 9, 1]) {
      skip(minutes * 60_010);
      await runtime.idle();
      counts.push(onFinish.mock.calls.length);
    }
    expect(counts).toEqual([1, 1, 2, 2, 3, 3, 4]);
  });
});
