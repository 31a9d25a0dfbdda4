import type { ThreadHeader } from "@perdure/checkpoint";
import { Writer } from "@perdure/checkpoint-conformance";
import { expect, it, onTestFinished, vi } from "vitest";
import { MemorySaver } from "./memory-saver.ts";

it("lists the due among thousands of threads in order, through any mix of changes", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: 0 });
  onTestFinished(() => void vi.useRealTimers());
  let seed = 1;
  const random = (below: number) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % below;
  };
  const saver = new MemorySaver();
  const writers = new Map<string, Writer>();
  const dueAt = (header: ThreadHeader) => header.leaseExpiresAt ?? header.wakeAt ?? Infinity;

  for (let round = 1; round <= 10; round++) {
    for (let step = 0; step < 2000; step++) {
      const id = `${random(3000)}`;
      const writer = writers.get(id);
      const action = random(6);
      if (writer === undefined) writers.set(id, await Writer.claim(saver, id, random(1000)));
      else if (action === 0) await saver.renew([{ ...writer.fence, leaseMs: random(1000) }]);
      else {
        writers.delete(id);
        const header = { wakeAt: action === 1 ? null : random(2000) };
        if (action === 2) await writer.delete();
        else if (action === 3) await saver.release({ ...writer.fence, header, mailSeen: 0 });
        else await writer.append(["record"], { header, release: { mailSeen: 0 } });
      }
    }
    vi.setSystemTime(round * 200);

    const { threads } = await saver.list({ limit: Infinity });
    const expected = threads
      .filter((header) => dueAt(header) <= Date.now())
      .sort((a, b) => dueAt(a) - dueAt(b));
    let page = await saver.list({ due: true, limit: 97 });
    const listed = [...page.threads];
    while (page.cursor !== undefined) {
      page = await saver.list({ due: true, limit: 97, cursor: page.cursor });
      listed.push(...page.threads);
    }
    expect(expected.length).toBeGreaterThan(100);
    expect(listed).toEqual(expected);
  }
});
