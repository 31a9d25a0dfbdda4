import { expect } from "vitest";
import type { DeclareCase } from "../fixture.ts";
import { expectNoChange, listIds, nextMillisecond, range, readHeader, waitForTime } from "../observe.ts";
import { LONG_LEASE_MS, Writer } from "../writer.ts";

export function leaseCases(test: DeclareCase): void {
  test("a claim creates the thread with a starting header that hides the token", async ({ saver, peer }) => {
    const { claim } = await Writer.claim(saver);
    const { now } = claim;
    const header = {
      threadId: "thread",
      generation: expect.any(String),
      head: 0,
      snapshot: 0,
      status: "new",
      wakeAt: null,
      graph: null,
      version: null,
      leaseExpiresAt: now + LONG_LEASE_MS,
      mail: 0,
      mailSeen: 0,
      createdAt: now,
      updatedAt: now,
      metadata: {},
    };
    expect(claim).toEqual({ claimed: true, takeover: false, header, records: [], now });
    expect(await readHeader(peer)).toEqual(claim.header);
    expect(Math.abs(now - Date.now())).toBeLessThan(3_600_000);
  });

  test("a held thread refuses another claim", async ({ saver, peer }) => {
    const writer = await Writer.claim(saver);
    await writer.append(["a"]);
    const header = await readHeader(saver);
    const refused = await peer.claim({ threadId: "thread", token: "rival", leaseMs: 1 });
    expect(refused).toEqual({ claimed: false, header, now: expect.any(Number) });
    expect(JSON.stringify(refused)).not.toContain(writer.fence.token);
    await writer.append(["b"]);
  });

  test("a lapsed lease is taken over, and a released one is just taken", async ({ saver, peer }) => {
    await (await Writer.claim(saver, "thread", 0)).append(["a"]);
    const second = await Writer.claim(peer);
    expect(second.claim).toMatchObject({ takeover: true, records: [{ seq: 1, data: "a" }] });
    await second.release();
    expect((await Writer.claim(saver)).claim.takeover).toBe(false);
  });

  test("a claim returns the records from the snapshot on, unless they are known", async ({ saver }) => {
    const writer = await Writer.claim(saver);
    await writer.append(["a", "b", "c"], { snapshot: 2 });
    const claimKnowing = (generation: string, head: number) =>
      saver.claim({ ...writer.fence, leaseMs: LONG_LEASE_MS, known: { generation, head } });
    const records = [
      { seq: 2, data: "b" },
      { seq: 3, data: "c" },
    ];
    expect(await claimKnowing(writer.generation, 3)).toMatchObject({ claimed: true, records: [] });
    expect(await claimKnowing(writer.generation, 2)).toMatchObject({ records });
    expect(await claimKnowing("another", 3)).toMatchObject({ records });
  });

  test("a release frees the lease and sets the header", async ({ saver, peer }) => {
    const writer = await Writer.claim(saver);
    await writer.append(["a"], { header: { graph: "g" } });
    const now = await nextMillisecond(saver);
    await writer.release({ header: { status: "paused" } });
    const header = await readHeader(peer);
    expect(header).toMatchObject({ leaseExpiresAt: null, status: "paused", graph: "g", head: 1 });
    expect(header?.updatedAt).toBeGreaterThanOrEqual(now);
  });

  test("a release under another token does nothing", async ({ saver }) => {
    const writer = await Writer.claim(saver);
    await expectNoChange(saver, "ok", () => writer.release({ token: "rival", header: { status: "x" } }));
    await writer.release({ threadId: "missing" });
    expect(await listIds(saver)).toEqual(["thread"]);
  });

  test("a claim alone leaves no trace, but a post or metadata keeps the thread", async ({ saver }) => {
    const writers = await Promise.all(["bare", "posted", "labelled"].map((id) => Writer.claim(saver, id)));
    await saver.post({ threadId: "posted", key: "k", value: "v" });
    await saver.setMetadata({ threadId: "labelled" });
    for (const writer of writers) await writer.release({ header: { status: "idle" } });
    expect(await readHeader(saver, "bare")).toBeUndefined();
    expect((await listIds(saver)).sort()).toEqual(["labelled", "posted"]);
  });

  test("renew extends what is held, lapsed or not, and answers in order", async ({ saver, peer }) => {
    const lapsed = await Writer.claim(saver, "lapsed", 0);
    const taken = await Writer.claim(saver, "taken", 0);
    const released = await Writer.claim(saver, "released");
    const mailed = await Writer.claim(saver, "mailed");
    const rival = await Writer.claim(peer, "taken");
    await released.append(["a"], { release: { mailSeen: 0 } });
    await peer.post({ threadId: "mailed", key: "k", value: "v" });
    const fences = [
      taken.fence,
      lapsed.fence,
      { threadId: "missing", token: "t" },
      mailed.fence,
      released.fence,
    ];
    const leaseMs = 2 * LONG_LEASE_MS;
    expect(await saver.renew(fences.map((fence) => ({ ...fence, leaseMs })))).toEqual([
      { held: false },
      { held: true, mail: 0 },
      { held: false },
      { held: true, mail: 1 },
      { held: false },
    ]);
    expect((await readHeader(peer, "lapsed"))?.leaseExpiresAt).toBeGreaterThanOrEqual(
      lapsed.claim.now + leaseMs,
    );
    expect(await readHeader(peer, "taken")).toEqual(rival.claim.header);
    expect(await readHeader(peer, "released")).toMatchObject({ leaseExpiresAt: null });
    expect(await readHeader(peer, "missing")).toBeUndefined();
    expect(await saver.renew([])).toEqual([]);
  });

  test("renew does not wait behind a backlog of appends", async ({ saver }) => {
    const holder = await Writer.claim(saver);
    const writers = await Promise.all(range(1, 40).map((index) => Writer.claim(saver, `busy-${index}`)));
    const record = "x".repeat(400_000);
    let committed = 0;
    const backlog = writers.map((writer) => writer.append([record]).then(() => committed++));
    await saver.renew([{ ...holder.fence, leaseMs: LONG_LEASE_MS }]);
    const committedFirst = committed;
    await Promise.all(backlog);
    expect(committedFirst).toBeLessThan(writers.length);
  });

  test("a lease lapses with no further write", async ({ saver, peer }) => {
    const { claim } = await Writer.claim(saver, "thread", 20);
    await waitForTime(saver, claim.now + 20);
    expect(await listIds(peer, { due: true })).toEqual(["thread"]);
    expect((await Writer.claim(peer)).claim.takeover).toBe(true);
  });
}
