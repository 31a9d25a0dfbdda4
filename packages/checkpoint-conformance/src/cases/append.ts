import type { AppendRequest } from "@perdure/checkpoint";
import { expect } from "vitest";
import type { DeclareCase } from "../fixture.ts";
import {
  expectNoChange,
  listIds,
  nextMillisecond,
  outcomeOf,
  range,
  readContents,
  readHeader,
  readLog,
} from "../observe.ts";
import { Writer } from "../writer.ts";

/** Every change that an append can carry, none of which a refused one may make. */
const EVERYTHING: Partial<AppendRequest> = {
  snapshot: 1,
  header: { status: "changed", wakeAt: 5, graph: "g", version: 2 },
  putEntries: [{ key: "added", value: "v" }],
  removeEntries: ["kept"],
  release: { mailSeen: 1 },
};

export function appendCases(test: DeclareCase): void {
  test("numbers records from 1, for each thread by itself", async ({ saver, peer }) => {
    const [writer, other] = [await Writer.claim(saver), await Writer.claim(saver, "other")];
    expect(await writer.append(["a", ""])).toEqual({ head: 2, mail: 0 });
    expect(await other.append(["z"])).toEqual({ head: 1, mail: 0 });
    await peer.post({ threadId: "thread", key: "k", value: "v" });
    expect(await writer.append(["c"])).toEqual({ head: 3, mail: 1 });
    expect((await readContents(peer)).records).toEqual([
      { seq: 1, data: "a" },
      { seq: 2, data: "" },
      { seq: 3, data: "c" },
    ]);
  });

  test("records alone move the head, and neither the lease nor the update time", async ({ saver }) => {
    const writer = await Writer.claim(saver);
    await nextMillisecond(saver);
    await writer.append(["a"]);
    expect(await readHeader(saver)).toEqual({ ...writer.claim.header, head: 1 });
    expect(writer.claim.header.head).toBe(0);
  });

  test("makes all its other changes with the records", async ({ saver, peer }) => {
    await saver.post({ threadId: "thread", key: "kept", value: "v" });
    const writer = await Writer.claim(saver);
    const now = await nextMillisecond(saver);
    await writer.append(["a"], EVERYTHING);
    const { header, entries } = await readContents(peer);
    expect(header).toMatchObject({ ...EVERYTHING.header, head: 1, snapshot: 1, leaseExpiresAt: null });
    expect(header).toMatchObject({ mail: 1, mailSeen: 1, createdAt: writer.claim.header.createdAt });
    expect(header?.updatedAt).toBeGreaterThanOrEqual(now);
    expect(entries).toMatchObject([{ key: "added", value: "v" }]);
  });

  test("keeps header fields that are left out or undefined, and clears those that are null", async ({
    saver,
  }) => {
    const writer = await Writer.claim(saver);
    const header = { status: "running", wakeAt: 0, graph: "", version: 0 };
    await writer.append(["a"], { header, snapshot: 1 });
    await writer.append(["b"], { header: { status: undefined, wakeAt: undefined } });
    expect(await readHeader(saver)).toMatchObject({ ...header, snapshot: 1 });
    const cleared = { wakeAt: null, graph: null, version: null };
    await writer.append(["c"], { header: cleared, snapshot: 0 });
    expect(await readHeader(saver)).toMatchObject({ ...cleared, status: "running", snapshot: 0 });
  });

  test("commits under a lapsed lease that nobody took", async ({ saver }) => {
    const writer = await Writer.claim(saver, "thread", 0);
    await nextMillisecond(saver);
    expect(await writer.append(["a"])).toMatchObject({ head: 1 });
  });

  const refusals = [
    ["another token", { token: "rival" }, "LEASE_LOST"],
    ["a head that is behind", { head: 1 }, "HEAD_MISMATCH"],
    ["a head that is ahead", { head: 3 }, "HEAD_MISMATCH"],
    ["another token and head", { token: "rival", head: 3 }, "LEASE_LOST"],
    ["another generation and token", { generation: "old", token: "rival" }, "APPEND_OUTCOME_UNKNOWN"],
    ["a missing thread", { threadId: "missing" }, "APPEND_OUTCOME_UNKNOWN"],
  ] as const;
  for (const [what, mistake, code] of refusals) {
    test(`refuses ${what} with ${code}, and changes nothing`, async ({ saver }) => {
      await saver.post({ threadId: "thread", key: "kept", value: "v" });
      const writer = await Writer.claim(saver);
      await writer.append(["a", "b"]);
      await expectNoChange(saver, code, () => writer.append(["c"], mistake));
      await expectNoChange(saver, code, () => writer.append(["c"], { ...EVERYTHING, ...mistake }));
      expect(await listIds(saver)).toEqual(["thread"]);
    });
  }

  test("refuses a writer that was taken over or has released", async ({ saver, peer }) => {
    const stale = await Writer.claim(saver, "thread", 0);
    await stale.append(["a"]);
    const next = await Writer.claim(peer);
    await expectNoChange(saver, "LEASE_LOST", () => stale.append(["b"]));
    await next.append(["b"], { release: { mailSeen: 0 } });
    await expectNoChange(saver, "LEASE_LOST", () => next.append(["c"]));
  });

  test("one thread's refusal or bad request fails none of the calls made with it", async ({ saver }) => {
    const writers = await Promise.all(range(0, 29).map((index) => Writer.claim(saver, `thread-${index}`)));
    const mistakes = [{}, { token: "rival" }, { head: 7 }, { records: ["a", null as never] }, {}];
    const outcomes = ["ok", "LEASE_LOST", "HEAD_MISMATCH", "INVALID_SAVER_REQUEST", "ok"];
    const calls = writers.map((writer, index) => outcomeOf(writer.append([`${index}`], mistakes[index % 5])));
    for (const [index, outcome] of (await Promise.all(calls)).entries()) {
      expect(outcome).toBe(outcomes[index % 5]);
      expect(await readLog(saver, `thread-${index}`)).toEqual(outcome === "ok" ? [`${index}`] : []);
    }
  });

  test("stores large records and entries, and thousands of records at once", async ({ saver, peer }) => {
    const large = "0123456789é😀".repeat(700_000);
    const records = [large, ...range(1, 5000).map(String)];
    const writer = await Writer.claim(saver);
    await writer.append(records, { putEntries: [{ key: "k", value: large }], release: { mailSeen: 0 } });
    const claimed = (await Writer.claim(peer)).claim.records;
    const { records: read, entries } = await readContents(peer);
    // Compared here, as a failing `toEqual` would print megabytes.
    for (const log of [claimed, read])
      expect(records.findIndex((data, index) => log[index]?.data !== data)).toBe(-1);
    expect(entries[0]?.value === large).toBe(true);
  });
}
