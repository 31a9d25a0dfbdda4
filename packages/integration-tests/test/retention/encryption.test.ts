import { createDecipheriv, createHmac } from "node:crypto";
import { MemorySaver } from "@perdure/checkpoint-memory";
import { SqliteSaver } from "@perdure/checkpoint-sqlite";
import { SaverError } from "@perdure/core";
import { encryptSaver, generateSecret, reencryptThread, reencryptThreads } from "@perdure/core/encryption";
import { copyThread, deleteThread, pruneThread } from "@perdure/core/retention";
import { expect, test, vi } from "vitest";
import { rejection, thrownBy } from "../support/async.ts";
import { onThread, resume, THREAD_ID, thread } from "../support/graphs.ts";
import { intercept } from "../support/intercept.js";
import { onEachSaver } from "../support/savers.ts";
import { headerOf, recordsOf, refusal, rewriteRecord } from "../support/storage.ts";
import { allText, asking, dueIds, historyOf, startHeldRun } from "./fixtures.ts";

const [OLD, NEW] = ["old", "new"].map((id) => ({ id, secret: generateSecret() }));
const under = (saver, ...keys) => encryptSaver(saver, { keys });
const input = { value: "confidential" };
const mail = { threadId: THREAD_ID, key: "mail", value: "\ufeffconfidential 😀" };

onEachSaver("an encrypted saver", (open) => {
  test("runs, prunes and copies as any other, and stores nothing readable", async () => {
    const plain = await open();
    const saver = under(plain, OLD);
    await asking(saver).invoke(input, thread);
    await saver.post(mail);
    await pruneThread(saver, THREAD_ID, { keep: 2 });
    await copyThread(saver, THREAD_ID, { threadId: "copy", identical: true });
    for (const threadId of [THREAD_ID, "copy"]) {
      const result = await asking(under(await open(), OLD)).invoke(resume("yes"), onThread(threadId));
      expect(result).toEqual({ ...input, log: ["a", "yes", "z"] });
      expect(await saver.readEntries({ threadId, limit: 1 })).toMatchObject([{ value: mail.value }]);
      const [{ value }] = await plain.readEntries({ threadId, limit: 1 });
      for (const stored of [value, ...(await allText(plain, threadId)).split("\n")]) {
        expect(stored).toMatch(/^enc1:old:[\w+/]+=*$/);
        expect(atob(stored.slice(9))).not.toContain("confidential");
      }
    }
  });

  test("a plain saver says that the thread is encrypted, and can still delete it", async () => {
    const plain = await open();
    await asking(under(plain, OLD)).invoke(input, thread);
    const graph = asking(plain);
    for (const call of [
      () => graph.getState(thread),
      () => graph.invoke({}, thread),
      () => pruneThread(plain, THREAD_ID, { keep: 1 }),
      () => copyThread(plain, THREAD_ID),
    ])
      expect(await refusal(plain, call)).toMatchObject({ code: "LOG_ENCRYPTED" });
    expect(await deleteThread(plain, THREAD_ID)).toBe(true);
  });

  test.for([
    ["in the clear", "NOT_ENCRYPTED", () => '{"v":1,"t":"charge","spent":{}}'],
    ["cut short", "DECRYPTION_FAILED", ([, own]) => own.slice(0, -4)],
    ["from another place in the log", "DECRYPTION_FAILED", ([first]) => first],
    ["from another thread", "DECRYPTION_FAILED", (_, [, other]) => other],
    [
      "relabelled with another key of the same secret",
      "DECRYPTION_FAILED",
      ([, own]) => own.replace(":old:", ":twin:"),
    ],
    ["under a key that was not given", "UNKNOWN_ENCRYPTION_KEY", ([, own]) => own.replace(":old:", ":lost:")],
  ])("refuses a record that is %s with %s, and frees the thread", async ([, code, change]) => {
    const plain = await open();
    const keys = [OLD, { ...OLD, id: "twin" }];
    for (const id of [THREAD_ID, "other"]) await asking(under(plain, ...keys)).invoke(input, onThread(id));
    await rewriteRecord(plain, 2, change(await recordsOf(plain), await recordsOf(plain, "other")));
    const saver = under(plain, ...keys);
    for (const call of [
      () => asking(saver).getState(thread),
      () => asking(saver).invoke(resume("yes"), thread),
    ])
      expect(await refusal(plain, call)).toMatchObject({
        code,
        message: expect.stringContaining('Record 2 of thread "thread"'),
      });
    expect(await deleteThread(saver, THREAD_ID)).toBe(true);
  });

  test("an append whose reply is lost is repeated byte for byte, and stored once", async () => {
    const plain = await open();
    const sent = [];
    const lossy = intercept(plain, async (method, request, proceed) => {
      const result = await proceed();
      if (method === "append" && sent.push(request) === 1)
        throw new SaverError("STORAGE_UNAVAILABLE", "No reply.");
      return result;
    });
    await asking(under(lossy, OLD)).invoke(input, thread);
    expect(sent[1]).toEqual(sent[0]);
    expect(await historyOf(asking(under(plain, OLD)))).toHaveLength(3);
  });

  test.for(["an old key", "no encryption"])(
    "threads can be brought from %s under a new key",
    async (from) => {
      const plain = await open();
      const before = from === "an old key" ? under(plain, OLD) : plain;
      await asking(before).invoke(input, thread);
      await pruneThread(before, THREAD_ID, { keep: 2 });
      for (const threadId of [THREAD_ID, "only mail"]) await before.post({ ...mail, threadId });
      const [history, { updatedAt }] = [await historyOf(asking(before)), await headerOf(plain)];
      const { finish } = await startHeldRun(before, "running");

      const after = under(plain, NEW);
      const code = from === "an old key" ? "UNKNOWN_ENCRYPTION_KEY" : "NOT_ENCRYPTED";
      expect(await refusal(plain, () => reencryptThread(after, THREAD_ID))).toMatchObject({ code });
      const during = encryptSaver(plain, { keys: [NEW, OLD], acceptPlain: from === "no encryption" });
      expect(await reencryptThreads(during)).toEqual({ changed: 2, busy: ["running"], failed: [] });
      await finish();
      expect(await reencryptThreads(during)).toEqual({ changed: 1, busy: [], failed: [] });
      expect(await reencryptThreads(after)).toEqual({ changed: 0, busy: [], failed: [] });

      expect(await historyOf(asking(after))).toEqual(history);
      expect([(await headerOf(plain)).updatedAt, (await dueIds(plain)).sort()]).toEqual([
        updatedAt,
        ["only mail", THREAD_ID],
      ]);
      for (const threadId of [THREAD_ID, "only mail"])
        expect(await after.readEntries({ threadId, limit: 9 })).toMatchObject([{ value: mail.value }]);
      expect((await asking(after).invoke(resume("yes"), thread)).log).toEqual(["a", "yes", "z"]);
      expect(await asking(after).getState(onThread("only mail"))).toMatchObject({ status: "new" });
      expect((await asking(after).invoke({}, onThread("only mail"))).log).toEqual(["a"]);
    },
  );

  test("messages travel encrypted, and one that is plain or for another channel is dropped", async () => {
    const plain = await open();
    const [heard, onWire, onBadMessage] = [[], [], vi.fn()];
    const saver = encryptSaver(plain, { keys: [OLD], onBadMessage });
    const ends = [
      await saver.subscribe("b", (text) => heard.push(text)),
      await plain.subscribe("a", (text) => onWire.push(text)),
    ];
    for (const _ of [1, 2]) await saver.publish("a", "confidential");
    await vi.waitUntil(() => onWire.length === 2, { timeout: 10_000 });
    expect(new Set([...onWire, "confidential"]).size).toBe(3);
    for (const text of [onWire[0], "plain"]) await plain.publish("b", text);
    await saver.publish("b", "last");
    await vi.waitUntil(() => heard.length > 0, { timeout: 10_000 });
    expect(heard).toEqual(["last"]);
    expect(onBadMessage.mock.calls.map(([{ code }]) => code).sort()).toEqual([
      "DECRYPTION_FAILED",
      "NOT_ENCRYPTED",
    ]);
    for (const end of ends) await end();
  });
});

test("an entry is refused with any one character changed, under another key, or with another secret", async () => {
  const plain = new MemorySaver();
  await under(plain, OLD).post({ ...mail, value: "ab" });
  const [{ value }] = await plain.readEntries({ threadId: THREAD_ID, limit: 1 });
  await under(plain, OLD).post({ ...mail, key: "padded", value: "abc" });
  const codeOf = async (entry, key = OLD) => {
    const inner = new MemorySaver();
    await inner.post({ ...mail, ...entry });
    return (await rejection(under(inner, key).readEntries({ threadId: THREAD_ID, limit: 1 }))).code;
  };
  for (const entry of await plain.readEntries({ threadId: THREAD_ID, limit: 2 })) {
    for (let at = "enc1:old:".length; at < entry.value.length; at++) {
      const other = String.fromCharCode(entry.value.charCodeAt(at) + 1);
      const altered = entry.value.slice(0, at) + other + entry.value.slice(at + 1);
      expect(await codeOf({ key: entry.key, value: altered })).toBe("DECRYPTION_FAILED");
    }
  }
  expect(await codeOf({ value: `${value} ` })).toBe("DECRYPTION_FAILED");
  expect(await codeOf({ value, key: "other" })).toBe("DECRYPTION_FAILED");
  expect(await codeOf({ value }, { ...NEW, id: "old" })).toBe("DECRYPTION_FAILED");
});

test("the stored form is the documented one", async () => {
  const plain = new MemorySaver();
  await under(plain, OLD).post(mail);
  const [{ value }] = await plain.readEntries({ threadId: THREAD_ID, limit: 1 });
  const bytes = Buffer.from(value.slice("enc1:old:".length), "base64");
  const key = createHmac("sha256", Buffer.from(OLD.secret, "base64"))
    .update('key\n["thread","thread"]')
    .digest();
  const decipher = createDecipheriv("aes-256-gcm", key, bytes.subarray(0, 12));
  decipher.setAAD(Buffer.from('["enc1:","old","entry","thread","mail"]')).setAuthTag(bytes.subarray(-16));
  expect(`${decipher.update(bytes.subarray(12, -16))}${decipher.final()}`).toBe(mail.value);
});

test("a thread's calls keep their order, however long each takes to encrypt", async () => {
  const saver = under(new MemorySaver(), OLD);
  const fence = { threadId: THREAD_ID, token: "token" };
  const { generation } = (await saver.claim({ ...fence, leaseMs: 60_000 })).header;
  const [, , , , page] = await Promise.all([
    saver.post({ ...mail, key: "first", value: "x".repeat(2_000_000) }),
    saver.post({ ...mail, key: "second" }),
    saver.append({ ...fence, generation, head: 0, records: ["record"] }),
    saver.release({ ...fence, mailSeen: 0 }),
    saver.read({ threadId: THREAD_ID, limit: 1 }),
  ]);
  expect(page).toMatchObject({ header: { leaseExpiresAt: null, mail: 2 }, records: [{ data: "record" }] });
  expect((await saver.readEntries({ threadId: THREAD_ID, limit: 2 })).map(({ key }) => key)).toEqual([
    "first",
    "second",
  ]);
});

test("an append that was made in a transaction is known when it is repeated outside one", async () => {
  const saver = under(SqliteSaver.fromConnString(":memory:"), OLD);
  const fence = { threadId: THREAD_ID, token: "token" };
  const { generation } = (await saver.claim({ ...fence, leaseMs: 60_000 })).header;
  const request = { ...fence, generation, head: 0, records: ["é😀"] };
  expect([await saver.transact(() => request), await saver.append(request)]).toMatchObject([
    { head: 1 },
    { head: 1 },
  ]);
  await saver.end();
  expect(Object.keys(under(new MemorySaver(), OLD))).not.toEqual(
    expect.arrayContaining([expect.stringMatching(/^(transact|setup|end)$/)]),
  );
});

test("a text that would be too long once encrypted is refused", async () => {
  const error = await rejection(
    under(new MemorySaver(), OLD).post({ ...mail, value: "x".repeat(100 * 2 ** 20) }),
  );
  expect(error).toMatchObject({
    code: "INVALID_SAVER_REQUEST",
    message: expect.stringContaining("too long to store encrypted"),
  });
});

test.for([
  ["a bare secret", OLD.secret],
  ["a secret in place of the keys", { keys: OLD.secret }],
  ["a misspelt option", { key: OLD.secret }],
  ["no keys", { keys: [] }],
  ["a secret in place of a key", { keys: [OLD.secret] }],
  ["a missing secret", { keys: [{ id: "a", secret: undefined }] }],
  ["a short secret", { keys: [{ id: "a", secret: OLD.secret.slice(0, 32) }] }],
  ["a swapped id and secret", { keys: [{ id: OLD.secret, secret: "a" }] }],
  ["two keys with one id", { keys: [OLD, { ...NEW, id: "old" }] }],
])("encryptSaver refuses %s without showing it", ([, options]) => {
  const error = thrownBy(() => encryptSaver(new MemorySaver(), options));
  expect(error.code).toBe("INVALID_OPTION");
  expect(error.message).not.toContain(OLD.secret.slice(0, 12));
});
