import type { ReadRequest, Saver } from "@perdure/checkpoint";
import { expect } from "vitest";
import type { DeclareCase } from "../fixture.ts";
import { finishThread, listIds, range } from "../observe.ts";
import { Writer } from "../writer.ts";

type Query = [request: Omit<ReadRequest, "threadId">, expected: number[]];

const direction = "backward";

const WHOLE: Query[] = [
  [{ limit: 0 }, []],
  [{ limit: 3 }, [1, 2, 3]],
  [{ limit: Infinity }, range(1, 12)],
  [{ from: 0, limit: 2 }, [1, 2]],
  [{ from: 9, limit: 99 }, [9, 10, 11, 12]],
  [{ from: 13, limit: 5 }, []],
  [{ from: Number.MAX_SAFE_INTEGER, limit: 5 }, []],
  [{ from: "snapshot", limit: 99 }, [10, 11, 12]],
  [{ direction, limit: 3 }, [12, 11, 10]],
  [{ direction, from: 2, limit: Infinity }, [2, 1]],
  [{ direction, from: 0, limit: 5 }, []],
  [{ direction, from: Number.MAX_SAFE_INTEGER, limit: 2 }, [12, 11]],
  [{ direction, from: "snapshot", limit: 2 }, [10, 9]],
];

/** Of a log that keeps 3, 4, 9, 10 and 11. */
const WITH_GAPS: Query[] = [
  [{ limit: 3 }, [3, 4, 9]],
  [{ from: 5, limit: 2 }, [9, 10]],
  [{ from: 12, limit: 2 }, []],
  [{ from: "snapshot", limit: Infinity }, [3, 4, 9, 10, 11]],
  [{ direction, limit: 4 }, [11, 10, 9, 4]],
  [{ direction, from: 8, limit: 9 }, [4, 3]],
  [{ direction, from: 2, limit: 9 }, []],
];

export function readCases(test: DeclareCase): void {
  test("a missing thread reads as nothing, and stays missing", async ({ saver }) => {
    expect(await saver.read({ threadId: "thread", limit: 5 })).toBeUndefined();
    expect(await saver.readEntries({ threadId: "thread", limit: 5 })).toEqual([]);
    expect(await listIds(saver)).toEqual([]);
  });

  test("pages from any record in either direction", async ({ saver, peer }) => {
    await writeTwelve(saver);
    await expectPages(peer, WHOLE);
  });

  test("pages across the gaps that compaction leaves", async ({ saver, peer }) => {
    await (await writeTwelve(saver)).compact({
      remove: [
        [1, 2],
        [5, 8],
        [12, 12],
      ],
    });
    await expectPages(peer, WITH_GAPS);
  });

  test("a page stays as it was when the thread moves on", async ({ saver }) => {
    const writer = await writeTwelve(saver);
    const page = await saver.read({ threadId: "thread", limit: Infinity });
    const copy = structuredClone(page);
    await writer.append(["more"], { header: { status: "changed" } });
    await saver.setMetadata({ threadId: "thread", set: { added: 1 } });
    await writer.compact({ put: [{ seq: 1, data: "replaced" }] });
    expect(page).toEqual(copy);
  });
}

/** Writes the thread between two others, whose records must never show. */
async function writeTwelve(saver: Saver): Promise<Writer> {
  await finishThread(saver, "threa");
  const writer = await Writer.claim(saver);
  await writer.append(range(1, 12).map(String), { snapshot: 10 });
  await finishThread(saver, "thread2");
  return writer;
}

async function expectPages(saver: Saver, queries: readonly Query[]): Promise<void> {
  for (const [request, expected] of queries) {
    const page = await saver.read({ threadId: "thread", ...request });
    expect(page?.records, JSON.stringify(request)).toEqual(expected.map((seq) => ({ seq, data: `${seq}` })));
    expect(page?.header.head).toBe(12);
  }
}
