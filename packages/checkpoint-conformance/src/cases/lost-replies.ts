import type { AppendRequest } from "@perdure/checkpoint";
import { expect } from "vitest";
import type { DeclareCase } from "../fixture.ts";
import { expectNoChange, finishThread, range, readHeader, readLog } from "../observe.ts";
import { LONG_LEASE_MS, Writer } from "../writer.ts";

export function lostReplyCases(test: DeclareCase): void {
  for (const takeover of [false, true]) {
    test(`a repeated claim gets the lease again, with takeover still ${takeover}`, async ({
      saver,
      peer,
    }) => {
      await finishThread(saver, "thread");
      if (takeover) await Writer.claim(saver, "thread", 0);
      const { fence, claim } = await Writer.claim(saver, "thread", 0);
      for (const leaseMs of [LONG_LEASE_MS, 2 * LONG_LEASE_MS]) {
        const again = await peer.claim({ ...fence, leaseMs });
        expect(again).toMatchObject({ claimed: true, takeover, records: claim.records });
        expect((await readHeader(saver))?.leaseExpiresAt).toBe(again.now + leaseMs);
      }
    });
  }

  test("a repeated claim is refused once the lease has moved on", async ({ saver, peer }) => {
    const { fence } = await Writer.claim(saver, "thread", 0);
    await Writer.claim(peer);
    expect(await saver.claim({ ...fence, leaseMs: LONG_LEASE_MS })).toMatchObject({ claimed: false });
  });

  test("a repeated append succeeds, changes nothing and tells of new mail", async ({ saver, peer }) => {
    const writer = await Writer.claim(saver);
    await writer.append(["a"]);
    const request = writer.request(["b", "c"], { header: { status: "x" }, removeEntries: ["k"] });
    await saver.append(request);
    await peer.post({ threadId: "thread", key: "k", value: "v" });
    await expectNoChange(saver, "ok", () => peer.append(request));
    expect(await saver.append(request)).toEqual({ head: 3, mail: 1 });
  });

  test("a repeat that overtakes the first try is written once", async ({ saver, peer }) => {
    const request = (await Writer.claim(saver)).request(["a"], { release: { mailSeen: 0 } });
    const results = await Promise.all([saver, saver, peer].map((target) => target.append(request)));
    expect(results.map(({ head }) => head)).toEqual([1, 1, 1]);
    expect(await readLog(saver)).toEqual(["a"]);
  });

  test("each append can be repeated after many others have held the lease", async ({ saver, peer }) => {
    const requests: AppendRequest[] = [];
    for (const turn of range(1, 4)) {
      const writer = await Writer.claim(saver, "thread", 0);
      for (const release of [undefined, turn % 2 === 0 ? { mailSeen: 0 } : undefined]) {
        requests.push(writer.request(["same", "same"], { release }));
        await writer.append(["same", "same"], { release });
      }
    }
    await Writer.claim(peer);
    for (const request of requests) {
      await expectNoChange(saver, "ok", () => saver.append(request));
      expect(await peer.append(request)).toMatchObject({ head: request.head + 2 });
    }
  });

  test("equal records that another token wrote are not a repeat", async ({ saver, peer }) => {
    const stale = await Writer.claim(saver, "thread", 0);
    await stale.append(["a"]);
    const next = await Writer.claim(peer);
    await next.append(["b"]);
    await expectNoChange(saver, "LEASE_LOST", () => stale.append(["b"]));
    await expectNoChange(saver, "LEASE_LOST", () => stale.append(["a", "b"], { head: 0 }));
    await expectNoChange(saver, "HEAD_MISMATCH", () => next.append(["a", "b"], { head: 0 }));
  });

  test("other records at the same numbers are not a repeat", async ({ saver }) => {
    const writer = await Writer.claim(saver);
    await writer.append(["a", "b"]);
    for (const records of [
      ["a", "x"],
      ["a", "b", "c"],
    ]) {
      await expectNoChange(saver, "HEAD_MISMATCH", () => writer.append(records, { head: 0 }));
    }
  });

  test("after compaction the outcome is unknown, but later appends can be repeated", async ({ saver }) => {
    const writer = await Writer.claim(saver);
    const before = writer.request(["a", "b"]);
    await writer.append(before.records);
    await writer.compact({ remove: [[1, 1]] });
    await expectNoChange(saver, "APPEND_OUTCOME_UNKNOWN", () => saver.append(before));
    const after = writer.request(["c"]);
    await saver.append(after);
    await expectNoChange(saver, "ok", () => saver.append(after));
  });

  test("after deletion the outcome is unknown, even if the same claim makes the thread again", async ({
    saver,
  }) => {
    const writer = await Writer.claim(saver);
    const request = writer.request(["a"]);
    await saver.append(request);
    await writer.delete();
    await expectNoChange(saver, "APPEND_OUTCOME_UNKNOWN", () => saver.append(request));
    await saver.claim({ ...writer.fence, leaseMs: LONG_LEASE_MS });
    await expectNoChange(saver, "APPEND_OUTCOME_UNKNOWN", () => saver.append(request));
  });

  test("a repeated release leaves the next holder alone", async ({ saver, peer }) => {
    const writer = await Writer.claim(saver);
    await writer.append(["a"]);
    const release = () => writer.release({ header: { status: "paused" } });
    await release();
    await expectNoChange(saver, "ok", release);
    const next = await Writer.claim(peer);
    await next.append(["b"], { header: { status: "running" } });
    await expectNoChange(saver, "ok", release);
    await next.delete();
    await expectNoChange(saver, "ok", release);
  });

  test("a repeated post finds the first one, also after a compaction", async ({ saver, peer }) => {
    const request = { threadId: "thread", key: "k", value: "first" };
    const { entry } = await saver.post(request);
    await (await Writer.claim(saver)).compact({ mail: 1 });
    await expectNoChange(saver, "ok", () => peer.post(request));
    expect(await peer.post({ ...request, value: "second" })).toEqual({ posted: false, entry, mail: 1 });
  });

  test("a repeated compaction is refused, and a repeated deletion spares a new thread", async ({ saver }) => {
    const writer = await Writer.claim(saver);
    await writer.append(["a"]);
    const { generation } = writer;
    await writer.compact();
    await expectNoChange(saver, "HEAD_MISMATCH", () => writer.compact({ generation }));
    await writer.delete();
    await expectNoChange(saver, "ok", () => writer.delete());
    await finishThread(saver, "thread");
    await expectNoChange(saver, "LEASE_LOST", () => writer.delete());
  });
}
