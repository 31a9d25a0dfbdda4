import { expect, it } from "vitest";
import { TimeQueue } from "./time-queue.ts";

it("gives the earliest entry after any mix of adding, moving and removing", () => {
  let seed = 1;
  const random = (below: number) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % below;
  };
  const queue = new TimeQueue<number>();
  const times = new Map<number, number>();
  for (let step = 0; step < 5000; step++) {
    const action = random(5);
    const entry = action === 0 ? (queue.due(Infinity) ?? 0) : random(100);
    const time = action < 2 ? Infinity : random(1000);
    queue.set(entry, time);
    times.set(entry, time);
    const earliest = Math.min(...times.values());
    if (earliest === Infinity) continue;
    expect(times.get(queue.due(earliest) as number)).toBe(earliest);
    expect(queue.due(earliest - 1)).toBeUndefined();
  }
});
