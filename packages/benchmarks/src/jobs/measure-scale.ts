import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import type { Saver } from "@perdure/core";
import { loadLibrary } from "../libraries/library.ts";
import { STORAGES, type StorageName } from "../storage/storages.ts";
import { chainGraph } from "../workloads/graphs.ts";
import { range } from "../workloads/sample-data.ts";
import { onThread } from "../workloads/trials.ts";
import { clock, median, type Schedule, sample } from "./rounds.ts";

const AT_ONCE = 1000;
const DUE = 20;
const YEAR_MS = 365 * 24 * 60 * 60 * 1000;

export interface ScaleRequest {
  readonly storage: StorageName;
  readonly place: string;
  /** The counts of threads at which to look, in rising order. */
  readonly marks: readonly number[];
  readonly schedule: Schedule;
}

/** Median µs. */
export interface ScaleTimes {
  readonly listDue: number;
  readonly load: number;
}

/**
 * Fills a store with copies of one finished run's log. A few of the threads are due, every tenth sleeps for a
 * year, and the rest are idle. At each mark it lists the due ones, and loads others picked from all over.
 */
export async function measureScale({ storage, place, marks, schedule }: ScaleRequest): Promise<ScaleTimes[]> {
  const store = await STORAGES[storage].create("perdure", place);
  const saver = (await store.open()) as Saver;
  const graph = chainGraph(await loadLibrary("perdure"), saver, 3);
  await graph.invoke({ count: 0 }, onThread(0));
  const [{ threadId: original } = { threadId: "" }] = (await saver.list({ limit: 1 })).threads;
  const records =
    (await saver.read({ threadId: original, limit: Infinity }))?.records.map(({ data }) => data) ?? [];

  const addThread = async (id: number): Promise<void> => {
    const fence = { threadId: String(onThread(id).configurable?.thread_id), token: randomUUID() };
    const { generation } = (await saver.claim({ ...fence, leaseMs: 60_000 })).header;
    const wakeAt = id <= DUE ? id : id % 10 === 0 ? Date.now() + YEAR_MS : null;
    const header = { status: "done", graph: "chain", wakeAt };
    await saver.append({ ...fence, generation, head: 0, records, header, release: { mailSeen: 0 } });
  };
  const times: ScaleTimes[] = [];
  let count = 1;
  for (const mark of marks) {
    await Promise.all(
      range(AT_ONCE).map(async () => {
        while (count < mark) await addThread(count++);
      }),
    );
    await store.settle?.();
    let picked = 0;
    const time = async (call: () => Promise<void>): Promise<number> =>
      median(await sample(schedule, async () => (await clock(1, call))[0]));
    times.push({
      listDue: await time(async () =>
        assert.equal((await saver.list({ due: true, limit: 100 })).threads.length, DUE),
      ),
      load: await time(async () => {
        // A large prime as the stride spreads the reads over all the threads.
        picked = (picked + 15_485_863) % mark;
        assert.equal((await graph.getState(onThread(picked))).values.count, 3);
      }),
    });
  }
  await store.destroy();
  return times;
}
