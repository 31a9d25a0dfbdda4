import { expect, it } from "vitest";
import { TurnTaking } from "./turn-taking.ts";

/** How often a writer pauses in a second of writes that are `gap` apart. */
function countPauses(gap: number, dataVersionAt: (now: number) => number): number {
  const turns = new TurnTaking();
  let pauses = 0;
  for (let now = 0; now < 1000; now += gap) {
    if (turns.shouldPause(now, () => dataVersionAt(now))) pauses++;
    turns.wrote(now);
  }
  return pauses;
}

it("pauses a busy writer often while others write too", () => {
  expect(countPauses(1, (now) => now)).toBe(39);
});

it("pauses a busy writer now and then when it seems alone", () => {
  expect(countPauses(1, () => 1)).toBe(3);
});

it("never pauses a writer that leaves gaps by itself", () => {
  expect(countPauses(5, (now) => now)).toBe(0);
});
