import { type Json, MAX_ID_LENGTH, MAX_RECORD_LENGTH, type Saver } from "@perdure/checkpoint";
import { expect } from "vitest";
import type { DeclareCase } from "../fixture.ts";
import { expectNoChange, listIds } from "../observe.ts";
import { Writer } from "../writer.ts";

const threadId = "thread";
const tooLong = "x".repeat(MAX_ID_LENGTH + 1);

const BAD_CALLS: Record<string, (saver: Saver, writer: Writer) => Promise<unknown>> = {
  "a missing thread id": (saver) => saver.read({ limit: 1 } as never),
  "a thread id that is too long": (saver) => Writer.claim(saver, tooLong),
  "a token of the wrong form": (saver) => saver.claim({ threadId: "other", token: "a b", leaseMs: 1 }),
  "a negative lease": (saver) => Writer.claim(saver, "other", -1),
  "a lease that is no number": (saver, { fence }) => saver.renew([{ ...fence, leaseMs: NaN }]),
  "an append of no records": (_, writer) => writer.append([]),
  "a record that is too long": (_, writer) => writer.append(["a", "x".repeat(MAX_RECORD_LENGTH + 1)]),
  "a fractional head": (_, writer) => writer.append(["a"], { head: 0.5 }),
  "a snapshot beyond the head": (_, writer) => writer.append(["a"], { snapshot: 3 }),
  "a bad entry after a good one": (_, writer) =>
    writer.append(["a"], {
      putEntries: [
        { key: "k", value: "v" },
        { key: tooLong, value: "v" },
      ],
    }),
  "a wake time that is no number": (_, writer) => writer.append(["a"], { header: { wakeAt: NaN } }),
  "a status that is too long": (_, writer) => writer.release({ header: { status: tooLong } }),
  "a post with no value": (saver) => saver.post({ threadId: "other", key: "k" } as never),
  "a negative limit": (saver) => saver.readEntries({ threadId, limit: -1 }),
  "an unknown direction": (saver) => saver.read({ threadId, limit: 1, direction: "up" as never }),
  "a page of no threads": (saver) => saver.list({ limit: 0 }),
  "an unknown order": (saver) => saver.list({ limit: 1, orderBy: "id" as never }),
  "a made-up cursor": (saver) => saver.list({ limit: 1, cursor: "made up" }),
  "metadata that is not JSON": (saver) => saver.setMetadata({ threadId, set: { a: [new Date() as never] } }),
  "metadata with a cycle": (saver) => {
    const cycle: Json[] = [];
    cycle.push(cycle);
    return saver.setMetadata({ threadId: "other", set: { cycle } });
  },
  "a compacted record beyond the head": (_, writer) =>
    writer.compact({ remove: [[1, 1]], put: [{ seq: 2, data: "x" }] }),
  "a range that runs backward": (_, writer) => writer.compact({ remove: [[2, 1]] }),
  "a deletion with no mail counter": (saver, { fence }) => saver.delete(fence as never),
  "a channel that is too long": (saver) => saver.publish(tooLong, "m"),
  "a listener that is no function": (saver) => saver.subscribe("channel", undefined as never),
};

export function badRequestCases(test: DeclareCase): void {
  for (const [what, call] of Object.entries(BAD_CALLS)) {
    test(`rejects ${what}, and changes nothing`, async ({ saver }) => {
      const writer = await Writer.claim(saver);
      await writer.append(["first"]);
      await expectNoChange(saver, "INVALID_SAVER_REQUEST", () => call(saver, writer));
      expect(await listIds(saver)).toEqual([threadId]);
    });
  }
}
