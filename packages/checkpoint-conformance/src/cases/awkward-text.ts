import type { ReadEntriesRequest } from "@perdure/checkpoint";
import { expect } from "vitest";
import { NAMES } from "../awkward-names.ts";
import type { DeclareCase } from "../fixture.ts";
import { listen } from "../listen.ts";
import { finishThread, listIds, readContents, readHeader, readLog } from "../observe.ts";
import { Writer } from "../writer.ts";

/** Those that the contract allows in records, entry values and messages. */
const VALUES = NAMES.filter((text) => !text.includes("\0") && !/\p{Cs}/u.test(text));

export function awkwardTextCases(test: DeclareCase): void {
  test("in thread ids, statuses and graph names", async ({ saver, peer }) => {
    await Promise.all(NAMES.map((name) => finishThread(saver, name, { status: name, graph: name })));
    for (const name of NAMES) {
      expect(await readHeader(peer, name)).toMatchObject({
        threadId: name,
        status: name,
        graph: name,
        head: 1,
      });
      expect(await listIds(peer, { status: name })).toEqual([name]);
      expect(await listIds(peer, { graph: name })).toEqual([name]);
    }
    expect((await listIds(peer, { limit: 1 })).sort()).toEqual(NAMES.toSorted());
    for (const name of NAMES) await (await Writer.claim(saver, name)).delete();
    expect(await listIds(peer)).toEqual([]);
  });

  test("in entry keys and prefixes", async ({ saver, peer }) => {
    const threadId = "thread";
    const keysOf = async (query: Partial<ReadEntriesRequest>) =>
      (await peer.readEntries({ threadId, limit: 999, ...query })).map(({ key }) => key);
    for (const key of NAMES) await saver.post({ threadId, key, value: "v" });
    for (const name of NAMES) {
      expect(await keysOf({ key: name })).toEqual([name]);
      expect(await keysOf({ prefix: name })).toEqual(NAMES.filter((key) => key.startsWith(name)));
    }
    const removeEntries = NAMES.filter((_, index) => index % 2 === 0);
    await (await Writer.claim(saver)).append(["r"], { removeEntries });
    expect(await keysOf({})).toEqual(NAMES.filter((key) => !removeEntries.includes(key)));
  });

  test("in metadata keys and values", async ({ saver, peer }) => {
    const labelled = (name: string) => ({ [name]: { [name]: name }, text: name });
    for (const name of NAMES) {
      await saver.setMetadata({ threadId: name, set: labelled(name) });
      await saver.setMetadata({ threadId: name, set: { more: 1 } });
    }
    for (const name of NAMES) {
      const stored = (await readHeader(peer, name))?.metadata ?? {};
      expect(new Map(Object.entries(stored))).toEqual(
        new Map(Object.entries({ ...labelled(name), more: 1 })),
      );
      expect(await listIds(peer, { metadata: { text: name } })).toEqual([name]);
      expect(await listIds(peer, { metadata: { more: 1, [name]: { [name]: name } } })).toEqual([name]);
      const { metadata } = await saver.setMetadata({ threadId: name, remove: [name] });
      expect(Object.keys(metadata).sort()).toEqual(["more", "text"]);
    }
    expect(await listIds(peer, { metadata: { ["__proto__"]: {} } })).toEqual([]);
  });

  test("in records and entry values", async ({ saver, peer }) => {
    const putEntries = VALUES.map((value, index) => ({ key: `${index}`, value }));
    await (await Writer.claim(saver)).append(VALUES, { putEntries });
    expect(await readLog(peer)).toEqual(VALUES);
    expect((await readContents(peer)).entries).toMatchObject(putEntries);
  });

  test("in channels", async ({ saver, peer }) => {
    const listeners = await Promise.all(NAMES.map((name) => listen(peer, name)));
    await Promise.all(NAMES.map((name, index) => saver.publish(name, `${index}`)));
    for (const [index, listener] of listeners.entries()) await listener.finish([`${index}`]);
  });
}
