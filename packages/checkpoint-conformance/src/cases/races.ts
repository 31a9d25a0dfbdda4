import type { Saver } from "@perdure/checkpoint";
import { expect } from "vitest";
import type { DeclareCase } from "../fixture.ts";
import { finishThread, listIds, outcomeOf, range, readContents, readHeader, readLog } from "../observe.ts";
import { LONG_LEASE_MS, Writer } from "../writer.ts";

export function raceCases(test: DeclareCase): void {
  const starts = {
    new: async () => {},
    released: (saver: Saver) => finishThread(saver, "thread"),
    lapsed: (saver: Saver) => Writer.claim(saver, "thread", 0),
  };
  for (const [state, prepare] of Object.entries(starts)) {
    test(`one of many claimers gets a ${state} thread`, async ({ saver, peer }) => {
      await prepare(saver);
      const results = await race(saver, peer, (target, index) =>
        target.claim({ threadId: "thread", token: `token-${index}`, leaseMs: LONG_LEASE_MS }),
      );
      expect(results.filter(({ claimed }) => claimed)).toMatchObject([{ takeover: state === "lapsed" }]);
    });
  }

  test("one of many appends at the same head commits", async ({ saver, peer }) => {
    const writer = await Writer.claim(saver);
    const outcomes = await race(saver, peer, (target, index) =>
      outcomeOf(target.append(writer.request([`${index}`]))),
    );
    expect(outcomes.filter((outcome) => outcome !== "HEAD_MISMATCH")).toEqual(["ok"]);
    expect(await readLog(saver)).toEqual([`${outcomes.indexOf("ok")}`]);
  });

  test("an append that races a takeover is either seen by it or refused", async ({ saver, peer }) => {
    await race(saver, peer, async (target, index) => {
      const threadId = `thread-${index}`;
      const stale = await Writer.claim(saver, threadId, 0);
      const [outcome, next] = await together(
        index,
        () => outcomeOf(stale.append(["late"])),
        () => Writer.claim(target, threadId),
      );
      expect([outcome, next.head]).toEqual(outcome === "ok" ? ["ok", 1] : ["LEASE_LOST", 0]);
      await next.append(["next"]);
    });
  });

  test("writers that keep taking a thread from each other lose and double nothing", async ({
    saver,
    peer,
  }) => {
    const accepted: string[] = [];
    await race(saver, peer, async (target, index) => {
      for (const turn of range(0, index % 7)) {
        const writer = await Writer.claim(target, "thread", 0);
        const record = `${index}.${turn}`;
        const outcome = await outcomeOf(writer.append([record]));
        if (outcome === "ok") accepted[writer.head - 1] = record;
        else expect(outcome).toBe("LEASE_LOST");
      }
    });
    expect(accepted).not.toEqual([]);
    expect(await readLog(saver)).toEqual(accepted);
  });

  test("racing posts count once for each key", async ({ saver, peer }) => {
    const results = await race(saver, peer, (target, index) =>
      target.post({ threadId: "thread", key: `key-${index % 5}`, value: `${index}` }),
    );
    const counts = results.filter(({ posted }) => posted).map(({ mail }) => mail);
    expect(counts.sort()).toEqual(range(1, 5));
    const { entries } = await readContents(saver);
    for (const { entry } of results) expect(entries).toContainEqual(entry);
  });

  test("racing changes to metadata all hold", async ({ saver, peer }) => {
    const results = await race(saver, peer, (target, index) =>
      target.setMetadata({ threadId: "thread", set: { [index]: true } }),
    );
    expect(Object.keys((await readHeader(saver))?.metadata ?? {})).toHaveLength(results.length);
  });

  test("mail that races a release always makes the thread due", async ({ saver, peer }) => {
    const ids = await race(saver, peer, async (target, index) => {
      const threadId = `thread-${index}`;
      const writer = await Writer.claim(saver, threadId);
      await together(
        index,
        () => writer.release(),
        () => target.post({ threadId, key: "k", value: "v" }),
      );
      return threadId;
    });
    expect((await listIds(saver, { due: true })).sort()).toEqual(ids.sort());
  });

  test("mail that races a deletion is never lost", async ({ saver, peer }) => {
    await race(saver, peer, async (target, index) => {
      const threadId = `thread-${index}`;
      const writer = await Writer.claim(saver, threadId);
      await together(
        index,
        () => outcomeOf(writer.delete()),
        () => target.post({ threadId, key: "k", value: "v" }),
      );
      expect((await readContents(saver, threadId)).entries).toMatchObject([{ key: "k" }]);
    });
  });

  test("a reader sees each append whole or not at all", async ({ saver, peer }) => {
    const writer = await Writer.claim(saver);
    for (const version of range(1, 20)) {
      const read = () => peer.read({ threadId: "thread", direction: "backward", limit: 1 });
      const [, page] = await together(
        version,
        () => writer.append(["a", "b"], { header: { version } }),
        read,
      );
      expect(page?.header.head).toBe(2 * (page?.header.version ?? 0));
      expect(page?.records[0]?.seq ?? 0).toBe(page?.header.head);
    }
  });

  test("a reader sees a compaction whole or not at all", async ({ saver, peer }) => {
    const writer = await Writer.claim(saver);
    await writer.append(["0"]);
    for (const turn of range(1, 20)) {
      const { generation } = writer;
      const [, page] = await together(
        turn,
        () => writer.compact({ remove: [[1, 1]], put: [{ seq: 1, data: `${turn}` }] }),
        () => peer.read({ threadId: "thread", limit: 1 }),
      );
      const data = `${page?.header.generation === generation ? turn - 1 : turn}`;
      expect(page?.records).toEqual([{ seq: 1, data }]);
    }
  });

  test("of a renewal and a takeover that race, one wins", async ({ saver, peer }) => {
    await race(saver, peer, async (target, index) => {
      const threadId = `thread-${index}`;
      const { fence } = await Writer.claim(saver, threadId, 0);
      const [[renewal], claim] = await together(
        index,
        () => saver.renew([{ ...fence, leaseMs: LONG_LEASE_MS }]),
        () => target.claim({ threadId, token: "rival", leaseMs: LONG_LEASE_MS }),
      );
      expect(renewal?.held).toBe(!claim.claimed);
    });
  });

  test("batches that touch the same threads in opposite orders all finish", async ({ saver, peer }) => {
    const ids = range(100, 159).map(String);
    const turns = range(1, 5);
    const writers = await Promise.all(ids.map((id) => Writer.claim(saver, id)));
    const leases = writers.map(({ fence }) => ({ ...fence, leaseMs: LONG_LEASE_MS }));
    for (const turn of turns) {
      const requests = writers.map((writer) =>
        writer.request([`${turn}`], { head: turn - 1, header: { version: turn } }),
      );
      const send = (target: Saver, name: string, arrange: <T>(list: T[]) => T[]) => [
        ...arrange(requests).map((request) => target.append(request)),
        target.renew(arrange(leases)),
        ...arrange(ids).map((threadId) => target.post({ threadId, key: `${name}${turn}`, value: "v" })),
        ...arrange(ids).map((id) => target.claim({ threadId: `new-${turn}-${id}`, token: name, leaseMs: 0 })),
      ];
      await Promise.all([
        ...send(saver, "up", (list) => list),
        ...send(peer, "down", (list) => list.toReversed()),
      ]);
    }
    for (const id of ids) {
      expect(await readHeader(peer, id)).toMatchObject({ head: turns.length, mail: 2 * turns.length });
    }
  });
}

/** Starts twenty calls at once, on the two savers in turn. */
function race<Result>(
  saver: Saver,
  peer: Saver,
  call: (target: Saver, index: number) => Promise<Result>,
): Promise<Result[]> {
  return Promise.all(range(0, 19).map((index) => call(index % 2 === 0 ? saver : peer, index)));
}

/** Starts two calls at once, in an order that varies with `index`. */
function together<A, B>(index: number, a: () => Promise<A>, b: () => Promise<B>): Promise<[A, B]> {
  const early = index % 4 < 2 ? b() : undefined;
  return Promise.all([a(), early ?? b()]);
}
