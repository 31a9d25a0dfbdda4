import type { ListRequest, Saver } from "@perdure/checkpoint";
import { expect } from "vitest";
import type { DeclareCase } from "../fixture.ts";
import { finishThread, listIds, nextMillisecond, range, readHeader, waitForTime } from "../observe.ts";
import { LONG_LEASE_MS, Writer } from "../writer.ts";

const threadId = "thread";

export function dueCases(test: DeclareCase): void {
  test("a released thread is due once its wake time has passed, and not before", async ({ saver, peer }) => {
    const now = await nextMillisecond(saver);
    await finishThread(saver, "never");
    await finishThread(saver, "later", { wakeAt: now + LONG_LEASE_MS });
    await finishThread(saver, "now", { wakeAt: now });
    await finishThread(saver, "zero", { wakeAt: 0 });
    expect(await dueIds(peer)).toEqual(["zero", "now"]);
  });

  test("a wake time falls due with no further write", async ({ saver }) => {
    const wakeAt = (await nextMillisecond(saver)) + 20;
    await finishThread(saver, threadId, { wakeAt });
    await waitForTime(saver, wakeAt);
    expect(await dueIds(saver)).toEqual([threadId]);
  });

  test("a held thread is due only while its lease has lapsed", async ({ saver }) => {
    const writer = await Writer.claim(saver);
    await writer.append(["a"], { header: { wakeAt: 0 } });
    await saver.post({ threadId, key: "k", value: "v" });
    expect(await dueIds(saver)).toEqual([]);
    await saver.renew([{ ...writer.fence, leaseMs: 0 }]);
    expect(await dueIds(saver)).toEqual([threadId]);
    await Writer.claim(saver);
    expect(await dueIds(saver)).toEqual([]);
  });

  test("mail wakes a sleeping thread, and one that it creates", async ({ saver }) => {
    await finishThread(saver, "asleep", { wakeAt: Number.MAX_SAFE_INTEGER });
    for (const id of ["asleep", "created"]) await saver.post({ threadId: id, key: "k", value: "v" });
    expect((await dueIds(saver)).sort()).toEqual(["asleep", "created"]);
  });

  test("mail that the holder did not see makes the thread due on release", async ({ saver, peer }) => {
    await saver.post({ threadId, key: "seen", value: "v" });
    const writer = await Writer.claim(saver);
    await peer.post({ threadId, key: "unseen", value: "v" });
    await writer.append(["a"], { release: { mailSeen: 1 } });
    expect(await dueIds(saver)).toEqual([threadId]);
  });

  test("mail that was seen and kept for later does not spin", async ({ saver }) => {
    const mail = { threadId, key: "signal", value: "v" };
    await saver.post(mail);
    await (await Writer.claim(saver)).release({ mailSeen: 1 });
    await saver.post(mail);
    expect(await dueIds(saver)).toEqual([]);
    await (await Writer.claim(saver)).release({ mailSeen: 0 });
    expect(await readHeader(saver)).toMatchObject({ mailSeen: 1 });
    expect(await dueIds(saver)).toEqual([]);
  });

  test("a release cannot have seen mail that is yet to come", async ({ saver }) => {
    await (await Writer.claim(saver)).append(["a"], { release: { mailSeen: 5 } });
    await saver.post({ threadId, key: "k", value: "v" });
    expect(await dueIds(saver)).toEqual([threadId]);
  });

  test("the longest due come first, whatever the reason and the order asked for", async ({ saver }) => {
    const post = (id: string, key: string) =>
      saver.post({ threadId: id, key, value: "v", create: { graph: "g" } });
    await finishThread(saver, "woken");
    await post("mailed", "first");
    await nextMillisecond(saver);
    await Writer.claim(saver, "lapsed", 0);
    const wakeAt = await nextMillisecond(saver);
    await (await Writer.claim(saver, "woken")).release({ header: { wakeAt, graph: "g" } });
    await finishThread(saver, "overdue", { wakeAt: 1 });
    await post("mailed", "second");
    await post("overdue", "first");
    await saver.setMetadata({ threadId: "lapsed", set: { team: "a" } });
    const expected = ["overdue", "mailed", "lapsed", "woken"];
    expect(await dueIds(saver)).toEqual(expected);
    expect(await dueIds(saver, { limit: 1, orderBy: "updatedAt", direction: "backward" })).toEqual(expected);
    expect(await dueIds(saver, { graph: "g" })).toEqual(["mailed", "woken"]);
    expect(await dueIds(saver, { metadata: { team: "a" } })).toEqual(["lapsed"]);
  });

  test("threads that fell due together are each on one page", async ({ saver }) => {
    const ids = range(10, 22).map(String);
    await Promise.all(ids.map((id) => finishThread(saver, id, { wakeAt: 1000.5 })));
    expect((await dueIds(saver, { limit: 2 })).sort()).toEqual(ids);
  });
}

function dueIds(saver: Saver, query?: Partial<ListRequest>): Promise<string[]> {
  return listIds(saver, { due: true, ...query });
}
