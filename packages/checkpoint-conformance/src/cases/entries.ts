import type { ReadEntriesRequest } from "@perdure/checkpoint";
import { expect } from "vitest";
import type { DeclareCase } from "../fixture.ts";
import { nextMillisecond, readContents, readHeader } from "../observe.ts";
import { Writer } from "../writer.ts";

const threadId = "thread";

export function entryCases(test: DeclareCase): void {
  test("a post creates the thread with the given header, and later ones leave that alone", async ({
    saver,
    peer,
  }) => {
    const create = { status: "queued", graph: "g", version: 3, wakeAt: 7 };
    const entry = { key: "a", value: "1", position: expect.any(Number) };
    expect(await saver.post({ threadId, key: "a", value: "1", create })).toEqual({
      posted: true,
      entry,
      mail: 1,
    });
    const now = await nextMillisecond(saver);
    await peer.post({ threadId, key: "b", value: "2", create: { status: "other" } });
    const header = await readHeader(saver);
    expect(header).toMatchObject({ ...create, head: 0, mail: 2, mailSeen: 0, leaseExpiresAt: null });
    expect(header?.updatedAt).toBeGreaterThanOrEqual(now);
  });

  test("a put is not mail, keeps a key's position, and makes a post of that key do nothing", async ({
    saver,
  }) => {
    const writer = await Writer.claim(saver);
    await writer.append(["r"], {
      putEntries: [
        { key: "b", value: "1" },
        { key: "a", value: "2" },
      ],
    });
    const [first, second] = (await readContents(saver)).entries;
    await writer.append(["r"], {
      putEntries: [
        { key: "b", value: "3" },
        { key: "b", value: "4" },
      ],
    });
    const entry = { key: "b", value: "4", position: first?.position };
    expect(await saver.post({ threadId, key: "b", value: "5" })).toEqual({ posted: false, entry, mail: 0 });
    expect((await readContents(saver)).entries).toEqual([entry, second]);
  });

  test("a key that was removed comes back at a new position, by a put or a post", async ({ saver }) => {
    const writer = await Writer.claim(saver);
    const posted = await saver.post({ threadId, key: "k", value: "1" });
    await writer.append(["r"], { removeEntries: ["k", "absent"], putEntries: [{ key: "k", value: "2" }] });
    const [put] = (await readContents(saver)).entries;
    expect(put?.value).toBe("2");
    expect(put?.position).toBeGreaterThan(posted.entry.position);
    await writer.append(["r"], { removeEntries: ["k"] });
    await writer.compact({ mail: 1 });
    const again = await saver.post({ threadId, key: "k", value: "3" });
    expect(again).toMatchObject({ posted: true, mail: 2 });
    expect(again.entry.position).toBeGreaterThan(put?.position ?? Infinity);
  });

  test("entries page by position, key and prefix in either direction", async ({ saver, peer }) => {
    const keys = ["m:z", "run:1", "m:a", "M:b", "m:", "m", "m;"];
    const at: Record<string, number> = {};
    for (const key of keys) {
      at[key] = (await saver.post({ threadId, key, value: key })).entry.position;
      await saver.post({ threadId: "other", key, value: "other" });
    }
    const direction = "backward";
    const queries: [Partial<ReadEntriesRequest>, string[]][] = [
      [{}, keys],
      [{ prefix: "" }, keys],
      [{ limit: 0 }, []],
      [{ limit: 2, after: at["m:z"] }, ["run:1", "m:a"]],
      [{ after: Number.MAX_SAFE_INTEGER }, []],
      [{ direction, limit: 2 }, ["m;", "m"]],
      [{ direction, limit: 1, after: Number.MAX_SAFE_INTEGER }, ["m;"]],
      [{ direction, after: at["m:a"] }, ["run:1", "m:z"]],
      [{ direction, after: at["m:z"] }, []],
      [{ prefix: "m:" }, ["m:z", "m:a", "m:"]],
      [{ prefix: "m:", limit: 1, after: at["m:z"] }, ["m:a"]],
      [{ prefix: "m:", direction, limit: 2 }, ["m:", "m:a"]],
      [{ key: "m" }, ["m"]],
      [{ key: "m", after: at.m }, []],
      [{ key: "m", prefix: "run" }, []],
      [{ key: "absent" }, []],
    ];
    for (const [query, expected] of queries) {
      const entries = await peer.readEntries({ threadId, limit: 99, ...query });
      expect(entries, JSON.stringify(query)).toEqual(
        expected.map((key) => ({ key, value: key, position: at[key] })),
      );
    }
  });
}
