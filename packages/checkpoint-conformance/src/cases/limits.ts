import { type Json, MAX_METADATA_DEPTH } from "@perdure/checkpoint";
import { expect } from "vitest";
import { longName } from "../awkward-names.ts";
import type { DeclareCase } from "../fixture.ts";
import { finishThread, listIds, range, readContents, readHeader } from "../observe.ts";
import { LONG_LEASE_MS, Writer } from "../writer.ts";

const threadId = "thread";

export function limitCases(test: DeclareCase): void {
  test("takes a thread with every name at its longest", async ({ saver, peer }) => {
    const name = longName(1, 0xd800, 1021);
    const metadata = { [name]: name };
    await saver.post({ threadId: name, key: name, value: "v", create: { status: name, graph: name } });
    await saver.setMetadata({ threadId: name, set: metadata });
    await saver.claim({ threadId: name, token: "t".repeat(64), leaseMs: 0 });
    expect(await listIds(peer, { status: name, graph: name, metadata, due: true })).toEqual([name]);
    expect(await peer.readEntries({ threadId: name, prefix: name, limit: 9 })).toMatchObject([{ key: name }]);
  });

  test("keeps versions and wake times to their last digit", async ({ saver, peer }) => {
    const headers = [
      { version: Number.MAX_SAFE_INTEGER, wakeAt: Number.MAX_SAFE_INTEGER },
      { version: Number.MAX_SAFE_INTEGER - 1, wakeAt: 1_700_000_000_000.125 },
      { version: 2 ** 31, wakeAt: 0.1 + 0.2 },
      { version: -1.5, wakeAt: -1 },
    ];
    for (const [index, header] of headers.entries()) await finishThread(saver, `${index}`, header);
    for (const [index, header] of headers.entries()) {
      expect(await readHeader(peer, `${index}`)).toMatchObject(header);
      expect(await listIds(peer, { version: header.version })).toEqual([`${index}`]);
    }
  });

  test("keeps metadata that is deep, wide or made of long numbers", async ({ saver, peer }) => {
    const deep = range(2, MAX_METADATA_DEPTH).reduce<Json>((inner) => [inner], 1);
    const numbers = [0.1 + 0.2, 2 ** 53 - 1, 5e-324, Number.MAX_VALUE];
    const metadata = { ...Object.fromEntries(range(1, 300).map((n) => [`key${n}`, n])), deep, numbers };
    await saver.setMetadata({ threadId, set: metadata });
    expect((await saver.setMetadata({ threadId, set: { more: [] } })).metadata).toEqual({
      ...metadata,
      more: [],
    });
    expect(await listIds(peer, { metadata })).toEqual([threadId]);
  });

  test("puts, removes and compacts ten thousand at once", async ({ saver, peer }) => {
    const keys = range(1, 10_000).map(String);
    const writer = await Writer.claim(saver);
    await writer.append(keys, { putEntries: keys.map((key) => ({ key, value: "v" })) });
    expect((await peer.readEntries({ threadId, limit: Infinity })).length).toBe(keys.length);
    expect(await peer.readEntries({ threadId, prefix: "9999", limit: 1 })).toMatchObject([{ key: "9999" }]);
    await writer.append(["last"], { removeEntries: keys.slice(5000) });
    await writer.compact({ put: keys.map((key) => ({ seq: Number(key), data: "new" })) });
    await writer.compact({ remove: [[2, keys.length]], removeEntries: keys.slice(1) });
    const { records, entries } = await readContents(peer);
    expect([records.slice(0, 3), entries.slice(0, 3)]).toMatchObject([
      [{ data: "new" }, { data: "last" }],
      [{ key: "1" }],
    ]);
  });

  test("renews thousands of leases at once, and finds a few threads among them", async ({ saver, peer }) => {
    const writers = await Promise.all(range(1, 2000).map((n) => Writer.claim(saver, `${n}`, 0)));
    const header = (n: number) => ({ status: n % 2 ? "odd" : "even", graph: n % 2 && n % 999 ? "a" : "b" });
    await Promise.all(writers.map((writer, at) => writer.append(["a"], { header: header(at + 1) })));
    const rare = { status: "odd", graph: "b", limit: 1 };
    for (const query of [rare, { ...rare, direction: "backward" }, { ...rare, due: true }] as const) {
      expect(await listIds(peer, query)).toEqual(["999"]);
    }
    const renewals = await saver.renew(writers.map(({ fence }) => ({ ...fence, leaseMs: LONG_LEASE_MS })));
    expect(renewals.filter(({ held }) => held).length).toBe(writers.length);
    expect(await listIds(peer, { due: true })).toEqual([]);
    expect(new Set(await listIds(peer, { limit: 700 })).size).toBe(writers.length);
  });
}
