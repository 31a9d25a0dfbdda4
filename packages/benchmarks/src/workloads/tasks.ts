import assert from "node:assert/strict";
import { range } from "./sample-data.ts";
import { invokeTrial, onThread } from "./trials.ts";
import type { GrowthWorkload, SpeedWorkload } from "./workload.ts";

export function countWith(increment: (count: number) => Promise<number>): (times: number) => Promise<number> {
  return async (times) => {
    let count = 0;
    while (count < times) count = await increment(count);
    return count;
  };
}

export const tasks: SpeedWorkload = {
  name: "tasks",
  title: (size) => `${size} awaited task calls`,
  unit: "task",
  size: 1000,
  targets: { none: 25, memory: 20, sqlite: 3, postgres: 2 },
  // LangGraph.js does not wait for a task's result to be stored, and DBOS does.
  onDbos(dbos, size) {
    const increment = dbos.registerStep(async (count: number) => count + 1, { name: "increment" });
    const workflow = dbos.registerWorkflow(countWith(increment), { name: "count" });
    return {
      units: size,
      async run() {
        const output = await workflow(size);
        return () => assert.equal(output, size);
      },
    };
  },
  async prepare({ library: { entrypoint, task }, store, size }) {
    const increment = task("increment", async (count: number) => count + 1);
    const workflow = entrypoint({ name: "count", checkpointer: await store.open() }, countWith(increment));
    return invokeTrial(workflow, { units: size, input: size, expected: size });
  },
};

export const parallelTasks: GrowthWorkload = {
  name: "parallel-tasks",
  title: (size) => `${size} task calls at once`,
  unit: "task",
  size: 1000,
  async prepare({ library: { entrypoint, task }, store, size }) {
    const double = task("double", async (item: number) => item * 2);
    const workflow = entrypoint({ name: "map", checkpointer: await store.open() }, (count: number) =>
      Promise.all(range(count).map((item) => double(item))),
    );
    return invokeTrial(workflow, { units: size, input: size, expected: range(size).map((item) => item * 2) });
  },
};

export const resumeAfterTasks: GrowthWorkload = {
  name: "resume-after-tasks",
  title: (size) => `Resuming after ${size} tasks, in a new saver`,
  unit: "task",
  size: 10_000,
  slowOnLangGraph: true,
  async prepare({ library: { Command, entrypoint, interrupt, task }, store, size }) {
    let calls = 0;
    const one = task("one", async (item: number) => {
      calls++;
      return item;
    });
    // In batches, so that writing the thread does not take a disk sync for each task.
    const count = async (total: number): Promise<number> => {
      let sum = 0;
      for (let done = 0; done < total; done += BATCH) {
        const items = range(Math.min(BATCH, total - done)).map((at) => one(done + at));
        sum += (await Promise.all(items)).length;
      }
      return sum + interrupt<string, number>("And how many more?");
    };
    await entrypoint({ name: "count", checkpointer: await store.open() }, count).invoke(size, onThread());
    const workflow = entrypoint({ name: "count", checkpointer: await store.open() }, count);
    return {
      units: size,
      async run() {
        const output = await workflow.invoke(new Command({ resume: 1 }), onThread());
        return () => assert.deepEqual({ output, calls }, { output: size + 1, calls: size });
      },
    };
  },
};

const BATCH = 100;
