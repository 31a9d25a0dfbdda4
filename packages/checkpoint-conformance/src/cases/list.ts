import type { Json, ListRequest } from "@perdure/checkpoint";
import { expect } from "vitest";
import type { DeclareCase } from "../fixture.ts";
import { finishThread, listIds, nextMillisecond, range, readHeader } from "../observe.ts";
import { Writer } from "../writer.ts";

const threadId = "thread";

export function listCases(test: DeclareCase): void {
  test("every filter pages in both orders and both directions", async ({ saver, peer }) => {
    const created = range(0, 11);
    const updated = [5, 0, 11, 3, 8, 1, 10, 6, 2, 9, 4, 7];
    for (const n of created) {
      await finishThread(saver, `${n}`, { status: `s${n % 2}`, graph: `g${n % 3}`, version: n % 4 });
      await nextMillisecond(saver);
    }
    for (const n of updated) {
      await saver.setMetadata({ threadId: `${n}`, set: { low: n < 6, third: n % 3 } });
      await nextMillisecond(saver);
    }
    const updatedBefore = (await readHeader(saver, "10"))?.updatedAt;
    const early = (n: number): boolean => updated.indexOf(n) < updated.indexOf(10);
    const filters: [Partial<ListRequest>, (n: number) => boolean][] = [
      [{}, () => true],
      [{ metadata: {} }, () => true],
      [{ status: "s1" }, (n) => n % 2 === 1],
      [{ graph: "g2" }, (n) => n % 3 === 2],
      [{ version: 0 }, (n) => n % 4 === 0],
      [{ updatedBefore }, early],
      [{ metadata: { low: true } }, (n) => n < 6],
      [{ metadata: { low: false, third: 0 } }, (n) => n >= 6 && n % 3 === 0],
      [{ status: "s0", graph: "g0", version: 2 }, (n) => n === 6],
      [{ status: "s1", metadata: { low: true }, updatedBefore }, (n) => n % 2 === 1 && n < 6 && early(n)],
      [{ status: "s" }, () => false],
    ];
    for (const [filter, matches] of filters) {
      for (const [orderBy, order] of [
        [undefined, created],
        ["updatedAt", updated],
      ] as const) {
        const query = { ...filter, orderBy, limit: 2 };
        const expected = order.filter(matches).map(String);
        expect(await listIds(peer, query), JSON.stringify(query)).toEqual(expected);
        expect(await listIds(peer, { ...query, direction: "backward" }), JSON.stringify(query)).toEqual(
          expected.reverse(),
        );
      }
    }
  });

  test("threads made at once have one fixed order", async ({ saver }) => {
    await Promise.all(range(1, 25).map((n) => saver.setMetadata({ threadId: `${n}`, set: { all: true } })));
    const order = await listIds(saver, { limit: Infinity });
    expect(new Set(order).size).toBe(25);
    expect(await listIds(saver, { limit: 3 })).toEqual(order);
    expect(await listIds(saver, { limit: 3, metadata: { all: true } })).toEqual(order);
    expect(await listIds(saver, { limit: 4, direction: "backward" })).toEqual(order.reverse());
  });

  test("a cursor outlives its thread, and a full last page has none", async ({ saver }) => {
    const first = await Writer.claim(saver, "first");
    await nextMillisecond(saver);
    await (await Writer.claim(saver)).append(["a"]);
    const { cursor } = await saver.list({ limit: 1 });
    await first.delete();
    expect(await saver.list({ limit: 1, cursor })).toEqual({ threads: [await readHeader(saver)] });
  });

  test("listings follow changes to the header and the metadata", async ({ saver }) => {
    const writer = await Writer.claim(saver);
    await writer.append(["a"], { header: { status: "old", graph: "old", version: 1 } });
    await saver.setMetadata({ threadId, set: { changed: "old", removed: "old", kept: "old" } });
    await writer.append(["b"], { header: { status: "new", graph: null, version: 2 } });
    await saver.setMetadata({ threadId, set: { changed: "new" }, remove: ["removed"] });
    const stale: Partial<ListRequest>[] = [
      { status: "old" },
      { graph: "old" },
      { version: 1 },
      { metadata: { changed: "old" } },
      { metadata: { removed: "old" } },
    ];
    for (const query of stale) expect(await listIds(saver, query)).toEqual([]);
    const current = { status: "new", version: 2, metadata: { changed: "new", kept: "old" } };
    expect(await listIds(saver, current)).toEqual([threadId]);
  });

  test("setMetadata removes, then sets, and leaves a holder's lease alone", async ({ saver, peer }) => {
    const writer = await Writer.claim(saver);
    await peer.setMetadata({ threadId, set: { a: 1, b: { deep: 1 }, c: 3, d: 4 } });
    const now = await nextMillisecond(saver);
    const header = await peer.setMetadata({
      threadId,
      set: { b: { other: 2 }, c: null },
      remove: ["a", "c", "x"],
    });
    const metadata = { b: { other: 2 }, c: null, d: 4 };
    expect(header).toEqual({ ...writer.claim.header, metadata, updatedAt: expect.any(Number) });
    expect(header.updatedAt).toBeGreaterThanOrEqual(now);
    await writer.append(["a"]);
    expect(await readHeader(saver)).toEqual({ ...header, head: 1 });
  });

  test("metadata matches whole values of the same type, in any key order", async ({ saver }) => {
    const values: Json[] = [
      1,
      "1",
      true,
      "true",
      0,
      false,
      "",
      null,
      "null",
      0.1,
      1e21,
      [],
      {},
      [1],
      [1, 2],
      [2, 1],
      { a: 1 },
    ];
    values.push({ a: 1, b: [{ c: 1, d: 2 }] }, "long".repeat(5000), `${"long".repeat(5000)}er`);
    await saver.setMetadata({ threadId: "without the key", set: { other: 1 } });
    for (const [index, value] of values.entries())
      await saver.setMetadata({ threadId: `${index}`, set: { value } });
    for (const [index, value] of values.entries()) {
      const { threads } = await saver.list({ metadata: { value }, limit: 99 });
      expect(threads.map((thread) => [thread.threadId, thread.metadata])).toEqual([[`${index}`, { value }]]);
    }
    expect(await listIds(saver, { metadata: { value: { b: [{ d: 2, c: 1 }], a: 1 } } })).toEqual(["17"]);
  });
}
