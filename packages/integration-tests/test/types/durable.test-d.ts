import { MemorySaver } from "@perdure/checkpoint-memory";
import { Annotation, START, StateGraph } from "@perdure/core";
import {
  createLimit,
  createRuntime,
  type RunStatus,
  sleep,
  transactionalTask,
  waitForSignal,
} from "@perdure/durable";
import { entrypoint, task } from "@perdure/functional";
import { expectTypeOf } from "vitest";

const limit = createLimit("model", { concurrency: 1 });
const counter = new StateGraph(Annotation.Root({ count: Annotation<number> }))
  .addNode("add", ({ count }) => ({ count: count + 1 }), { limit })
  .addEdge(START, "add")
  .compile();
const greet = entrypoint("greet", async (name: string) => ({ text: name }));
const checkpointer = new MemorySaver();
const runtime = createRuntime({
  graphs: { counter, greet },
  checkpointer,
  context: ({ threadId }) => ({ owner: expectTypeOf(threadId).toEqualTypeOf<string>() }),
  hooks: { onPause: ({ eventId }) => expectTypeOf(eventId).toEqualTypeOf<string>() },
});

export async function runs() {
  const run = await runtime.start("greet", "Ada", { key: "k", delayMs: 1, recursionLimit: 5 });
  expectTypeOf(await run.result()).toEqualTypeOf<{ text: string }>();
  expectTypeOf((await run.status()).output).toEqualTypeOf<{ text: string } | undefined>();
  expectTypeOf((await run.stopped()).status).toEqualTypeOf<RunStatus>();
  expectTypeOf((await (await runtime.start("counter", { count: 1 })).result()).count).toEqualTypeOf<number>();
  expectTypeOf(await (await runtime.getRun("t")).result()).toBeUnknown();
  // @ts-expect-error no such graph
  await runtime.start("great", "Ada");
  // @ts-expect-error another graph's input
  await runtime.start("greet", { count: 1 });
  // @ts-expect-error a key of the wrong type
  await runtime.start("counter", { count: "1" });
  // @ts-expect-error a signal cannot be stored
  await runtime.start("greet", "Ada", { signal: AbortSignal.abort() });
  // @ts-expect-error no such status
  await runtime.listRuns({ status: "aborted" });
  await runtime.schedule("daily", { cron: "@daily", graph: "greet", input: "Ada" });
  // @ts-expect-error another graph's input
  await runtime.schedule("daily", { cron: "@daily", graph: "counter", input: "Ada" });
  // @ts-expect-error a key is for one run
  await runtime.schedule("daily", { cron: "@daily", graph: "greet", input: "Ada", key: "k" });
  // @ts-expect-error no such hook
  createRuntime({ graphs: {}, checkpointer, hooks: { onDone() {} } });
  // @ts-expect-error not compiled
  createRuntime({ graphs: { greet: () => {} }, checkpointer });
}

export async function waits() {
  expectTypeOf(await waitForSignal("paid")).toBeUnknown();
  expectTypeOf(await waitForSignal<number>("paid")).toEqualTypeOf<number>();
  expectTypeOf(await waitForSignal<number>("paid", { timeout: 1 })).toEqualTypeOf<number | undefined>();
  expectTypeOf(await waitForSignal<number, "late">("paid", { timeout: 1, onTimeout: "late" })).toEqualTypeOf<
    number | "late"
  >();
  // @ts-expect-error milliseconds or a Date
  await sleep("1 day");
}

export async function effects() {
  const credit = transactionalTask("credit", async (_client: { query(): void }, cents: number) => cents > 0);
  expectTypeOf(await credit(1)).toEqualTypeOf<boolean>();
  // @ts-expect-error the connection is not the caller's to give
  await credit({ query() {} }, 1);
  // @ts-expect-error it takes no timeout
  transactionalTask({ name: "slow", timeout: 1 }, () => 1);
  task(
    {
      name: "book",
      limit,
      undo(call) {
        expectTypeOf(call.args).toEqualTypeOf<[city: string]>();
        if (call.finished) expectTypeOf(call.result).toEqualTypeOf<number>();
      },
    },
    async (city: string) => city.length,
  );
}
