import type { BackedSaver, Saver } from "@perdure/checkpoint";
import { expect, vi } from "vitest";
import type { DeclareCase } from "../fixture.ts";
import { listen } from "../listen.ts";
import { finishThread, outcomeOf, range, readLog } from "../observe.ts";
import { Writer } from "../writer.ts";

const threadId = "thread";

function lifecycleOf(saver: Saver): Pick<BackedSaver, "setup" | "end"> {
  const hint = "For a saver without setup() and end(), pass { lifecycle: false } to describeSaver";
  expect("setup" in saver && "end" in saver, hint).toBe(true);
  return saver as BackedSaver;
}

export function noLifecycleCases(test: DeclareCase): void {
  test("the saver has neither, as it was declared", async ({ saver }) => {
    expect(["setup", "end"].filter((method) => method in saver)).toEqual([]);
  });
}

export function lifecycleCases(test: DeclareCase): void {
  test("setup can race, be repeated, and follow the first use", async ({ saver, peer }) => {
    const setUp = () => Promise.all([saver, peer, saver, peer].map((target) => lifecycleOf(target).setup()));
    await Promise.all([setUp(), finishThread(saver, threadId)]);
    await setUp();
    expect(await readLog(peer)).toEqual(["done"]);
  });

  test("end finishes the writes that were made before it", async ({ saver, peer }) => {
    const writers = await Promise.all(range(1, 20).map((n) => Writer.claim(saver, `${n}`)));
    const appends = Promise.all(writers.map((writer) => outcomeOf(writer.append(["last"]))));
    await lifecycleOf(saver).end();
    // Nothing can look at the storage of a saver that is its own peer.
    for (const { fence } of peer === saver ? [] : writers) {
      expect(await readLog(peer, fence.threadId)).toEqual(["last"]);
    }
    expect(await appends).toEqual(writers.map(() => "ok"));
  });

  test("every call after end is refused with STORAGE_CLOSED, except end", async ({ saver }) => {
    const writer = await Writer.claim(saver);
    const ending = lifecycleOf(saver).end();
    const calls = {
      setup: () => lifecycleOf(saver).setup(),
      claim: () => Writer.claim(saver, "other"),
      append: () => writer.append(["a"]),
      release: () => writer.release(),
      renew: () => saver.renew([{ ...writer.fence, leaseMs: 1 }]),
      post: () => saver.post({ threadId, key: "k", value: "v" }),
      read: () => saver.read({ threadId, limit: 1 }),
      readEntries: () => saver.readEntries({ threadId, limit: 1 }),
      list: () => saver.list({ limit: 1 }),
      setMetadata: () => saver.setMetadata({ threadId }),
      compact: () => writer.compact(),
      delete: () => writer.delete(),
      publish: () => saver.publish("channel", "m"),
      subscribe: () => saver.subscribe("channel", () => {}),
    };
    for (const [name, call] of Object.entries(calls))
      expect(await outcomeOf(call()), name).toBe("STORAGE_CLOSED");
    await Promise.all([ending, lifecycleOf(saver).end()]);
  });

  test("end ends this saver's subscriptions and no other's", async ({ saver, peer }) => {
    const heard = vi.fn();
    const unsubscribe = await saver.subscribe("channel", heard);
    const witness = peer === saver ? undefined : await listen(peer, "channel");
    await lifecycleOf(saver).end();
    if (witness) await peer.publish("channel", "later");
    await witness?.finish(["later"]);
    expect(await outcomeOf(unsubscribe())).toBe("ok");
    expect(heard).not.toHaveBeenCalled();
  });
}
