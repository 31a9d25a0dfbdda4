import { expect, test } from "vitest";
import { hash, taskId } from "./ids.ts";

const SEED = "7d1c0c3e-5b0a-4c56-9d52-0e8f3a1b2c4d";

test("a task's id never changes, as stored threads rely on it", () => {
  expect(taskId(SEED, 3, "pay", -1)).toBe("50a19c3d-df10-88f6-804b-bb42201d7502");
});

test("places that differ a little get ids that differ in about half their bits", () => {
  const bits = (text) => BigInt(`0x${hash(text)}`);
  const flips = new Array(128).fill(0);
  const seen = new Set();
  for (let pass = 0; pass < 4000; pass++) {
    const [one, other] = [bits(`${SEED}/${pass}/a`), bits(`${SEED}/${pass}/b`)];
    seen.add(one).add(other);
    for (let bit = 0; bit < 128; bit++) flips[bit] += Number(((one ^ other) >> BigInt(bit)) & 1n);
  }
  expect(seen.size).toBe(8000);
  expect(Math.min(...flips)).toBeGreaterThan(1800);
  expect(Math.max(...flips)).toBeLessThan(2200);
});
