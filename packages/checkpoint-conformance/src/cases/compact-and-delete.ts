import type { Saver } from "@perdure/checkpoint";
import { expect } from "vitest";
import type { DeclareCase } from "../fixture.ts";
import { expectNoChange, finishThread, listIds, readContents, readHeader, readLog } from "../observe.ts";
import { Writer } from "../writer.ts";

const threadId = "thread";

export function compactAndDeleteCases(test: DeclareCase): void {
  test("compaction rewrites records, keeps numbers and the lease, and changes the generation", async ({
    saver,
    peer,
  }) => {
    const writer = await fill(saver);
    const before = await readHeader(saver);
    const put = [
      { seq: 3, data: "C" },
      { seq: 2, data: "B" },
    ];
    const header = await writer.compact({
      mail: 1,
      remove: [
        [4, 4],
        [1, 2],
      ],
      put,
      snapshot: 3,
      removeEntries: ["mail"],
    });
    expect(header).toEqual({ ...before, snapshot: 3, generation: expect.any(String) });
    expect(header.generation).not.toBe(before?.generation);
    const records = [
      { seq: 2, data: "B" },
      { seq: 3, data: "C" },
      { seq: 5, data: "e" },
    ];
    expect(await readContents(peer)).toMatchObject({ header, records, entries: [{ key: "put" }] });
    await writer.release();
    expect((await Writer.claim(peer)).claim.records).toEqual(records.slice(1));
  });

  test("the head stays when compaction removes every record, and other threads keep theirs", async ({
    saver,
  }) => {
    const writer = await fill(saver);
    await finishThread(saver, "other");
    await writer.compact({ mail: 1, remove: [[0, Number.MAX_SAFE_INTEGER]] });
    await writer.release();
    const next = await Writer.claim(saver);
    expect(next.claim).toMatchObject({ header: { head: 5 }, records: [] });
    await next.append(["f"]);
    expect((await readContents(saver)).records).toEqual([{ seq: 6, data: "f" }]);
    expect(await readLog(saver, "other")).toEqual(["done"]);
  });

  test("compaction is refused for the lease, then the position, then the mail", async ({ saver }) => {
    const writer = await fill(saver);
    const refusals = [
      [{ threadId: "missing" }, "LEASE_LOST"],
      [{ token: "rival", head: 4 }, "LEASE_LOST"],
      [{ head: 4 }, "HEAD_MISMATCH"],
      [{ generation: "old" }, "HEAD_MISMATCH"],
      [{}, "MAIL_ARRIVED"],
    ] as const;
    for (const [mistake, code] of refusals) {
      await expectNoChange(saver, code, () =>
        writer.compact({ remove: [[1, 3]], removeEntries: ["mail"], ...mistake }),
      );
    }
  });

  test("deletion is refused for the lease, then the mail", async ({ saver }) => {
    const writer = await fill(saver);
    await expectNoChange(saver, "LEASE_LOST", () => saver.delete({ threadId, token: "rival", mail: 0 }));
    await expectNoChange(saver, "MAIL_ARRIVED", () => writer.delete(0));
  });

  test("deletion leaves nothing for a listing or a new thread of that id to find", async ({
    saver,
    peer,
  }) => {
    await finishThread(saver, "other");
    const writer = await fill(saver);
    await saver.renew([{ ...writer.fence, leaseMs: 0 }]);
    await writer.delete(1);
    const queries = [
      { status: "busy" },
      { graph: "g" },
      { version: 1 },
      { metadata: { a: 1 } },
      { due: true },
    ] as const;
    for (const query of queries) expect(await listIds(peer, query)).toEqual([]);
    expect(await listIds(peer)).toEqual(["other"]);
    expect(await readLog(peer, "other")).toEqual(["done"]);

    const { claim } = await Writer.claim(peer);
    expect(claim).toMatchObject({
      takeover: false,
      header: { head: 0, mail: 0, status: "new", graph: null },
    });
    expect(claim.header.metadata).toEqual({});
    expect(claim.header.generation).not.toBe(writer.generation);
    expect(await readContents(peer)).toEqual({ header: claim.header, records: [], entries: [] });
    for (const query of queries) expect(await listIds(peer, query)).toEqual([]);
  });
}

/** A held thread with something of everything, and a mail counter of 1. */
async function fill(saver: Saver): Promise<Writer> {
  const writer = await Writer.claim(saver);
  await saver.post({ threadId, key: "mail", value: "v" });
  await saver.setMetadata({ threadId, set: { a: 1 } });
  const header = { status: "busy", graph: "g", version: 1, wakeAt: 0 };
  await writer.append(["a"], { header, putEntries: [{ key: "put", value: "v" }] });
  await writer.append(["b", "c", "d", "e"]);
  return writer;
}
