import { describe, expect, it } from "vitest";
import { SaverError } from "../saver-error.ts";
import { GroupCommit } from "./group-commit.ts";

/** A storage that shouts each word back, and notes the batches that it was given. */
function setUp(beforeCommit: (words: readonly string[]) => unknown = () => {}, concurrency = 1) {
  const batches: string[] = [];
  const group = new GroupCommit<string>({
    schedule: setImmediate,
    maxCount: 4,
    maxSize: 20,
    concurrency,
    async commit(words) {
      batches.push(words.join(" "));
      await beforeCommit(words);
      return words.map((word) => (word === "refused" ? new Error("no") : word.toUpperCase()));
    },
  });
  const send = (...words: string[]) =>
    Promise.all(words.map((word) => group.submit(word, word.length).catch((error: Error) => error.message)));
  return { group, batches, send };
}

describe("GroupCommit", () => {
  it("commits what is ready together, up to the count", async () => {
    const { batches, send } = setUp();
    expect(await send("a", "refused", "c", "d", "e")).toEqual(["A", "no", "C", "D", "E"]);
    expect(batches).toEqual(["a refused c d", "e"]);
  });

  it("caps a batch's size, and sends a larger request alone", async () => {
    const { batches, send } = setUp();
    const [half, large] = ["h".repeat(10), "l".repeat(30)];
    await send(half, half, "a", large, "b");
    expect(batches).toEqual([`${half} ${half}`, "a", large, "b"]);
  });

  it("gathers what arrives during a commit into the next, and is idle only after that", async () => {
    const { group, batches, send } = setUp(async ([first]) => {
      if (first !== "a") return;
      void send("b");
      await new Promise(setImmediate);
      void send("c");
    });
    void send("a");
    await group.idle();
    expect(batches).toEqual(["a", "b c"]);
  });

  it("keeps no more batches under way than it may", async () => {
    const finishes: (() => void)[] = [];
    const { group, batches, send } = setUp(() => new Promise<void>((finish) => finishes.push(finish)), 2);
    const sent = send(..."abcdefghi");
    await new Promise(setImmediate);
    expect(batches).toEqual(["a b c d", "e f g h"]);
    finishes[1]?.();
    await expect.poll(() => batches).toHaveLength(3);
    for (const finish of finishes) finish();
    await group.idle();
    expect((await sent).join("")).toBe("ABCDEFGHI");
  });

  it("fails only the request that brings a batch down", async () => {
    const { batches, send } = setUp((words) => words.includes("bad") && Promise.reject(new Error("broke")));
    expect(await send("a", "b", "bad", "d")).toEqual(["A", "B", "broke", "D"]);
    expect(batches).toEqual(["a b bad d", "a b", "bad d", "bad", "d"]);
  });

  it("does not split a batch that may have committed", async () => {
    const { batches, send } = setUp(() => Promise.reject(new SaverError("STORAGE_UNAVAILABLE", "gone")));
    expect(await send("a", "b")).toEqual(["gone", "gone"]);
    expect(batches).toEqual(["a b"]);
  });
});
