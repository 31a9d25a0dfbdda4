import { Writer } from "@perdure/checkpoint-conformance";
import { postgresUrl, startProxy } from "@perdure/test-servers";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { openPool, openSaver, scratchSchema } from "../../test/scratch-schemas.ts";

const UNAVAILABLE = { code: "STORAGE_UNAVAILABLE" };
const PATIENTLY = { timeout: 30_000 };

async function throughProxy(options = {}) {
  const [schema, proxy] = [scratchSchema(), await startProxy(postgresUrl())];
  const saver = openSaver(schema, proxy.url, options);
  onTestFinished(() => proxy.stop());
  await saver.setup();
  return { schema, proxy, saver };
}

const logOf = async (saver, threadId = "thread") =>
  (await saver.read({ threadId, limit: 99 })).records.map(({ data }) => data);

describe("round trips", () => {
  it("are one for a claim or an append, and one for all that are ready together", async () => {
    const { proxy, saver } = await throughProxy();
    await saver.read({ threadId: "the first call on a connection also asks what it leads to", limit: 0 });
    const counted = async (call) => {
      const before = proxy.roundTrips;
      const result = await call();
      expect(proxy.roundTrips - before).toBe(1);
      return result;
    };
    const ids = Array.from({ length: 50 }, (_, id) => `${id}`);
    const writers = await counted(() => Promise.all(ids.map((id) => Writer.claim(saver, id))));
    await counted(() => Promise.all(writers.map((writer) => writer.append(["a"]))));
    await counted(() => writers[0].append(["b"], { header: { status: "done" }, release: { mailSeen: 0 } }));
    expect((await counted(() => Writer.claim(saver, "0"))).claim.records).toHaveLength(2);
  });
});

describe("a lost connection", () => {
  it.each(["dropNextRequest", "dropNextReply"])(
    "by %s leaves a batch to be repeated safely",
    async (fault) => {
      const { proxy, saver } = await throughProxy();
      const writers = await Promise.all(["thread", "other"].map((id) => Writer.claim(saver, id)));
      const appendBoth = () => Promise.allSettled(writers.map((writer) => writer.append(["a"])));
      void proxy[fault]("generation");
      expect(await appendBoth()).toMatchObject([{ reason: UNAVAILABLE }, { reason: UNAVAILABLE }]);
      expect(await appendBoth()).toMatchObject([{ value: { head: 1 } }, { value: { head: 1 } }]);
      expect([await logOf(saver), await logOf(saver, "other")]).toEqual([["a"], ["a"]]);
    },
  );

  it("that stays silent is given up after the timeout", async () => {
    const { proxy, saver } = await throughProxy({ queryTimeoutMs: 1500 });
    const writer = await Writer.claim(saver);
    proxy.goSilent();
    await expect(writer.append(["a"])).rejects.toMatchObject(UNAVAILABLE);
    await expect(writer.append(["a"])).rejects.toMatchObject(UNAVAILABLE);
    proxy.resume();
    await writer.append(["a"]);
    expect(await logOf(saver)).toEqual(["a"]);
  });

  it("in the instant in which it is lent does not end the process", async () => {
    const pool = openPool();
    const saver = openSaver(scratchSchema(), pool);
    await saver.setup();
    const heard = new Promise((resolve) => {
      pool.once("acquire", (client) => queueMicrotask(() => resolve(client.listenerCount("error"))));
    });
    await Writer.claim(saver);
    expect(await heard).toBeGreaterThan(0);
  });

  it("does not end a subscription", async () => {
    const { proxy, saver, schema } = await throughProxy();
    const heard = vi.fn();
    await saver.subscribe("channel", heard);
    proxy.refuse();
    await openSaver(schema).publish("channel", "while it was away");
    proxy.resume();
    await expect.poll(() => heard.mock.calls, PATIENTLY).toEqual([["while it was away"]]);
  });

  it("in the middle of transact commits nothing", async () => {
    const { proxy, saver } = await throughProxy();
    const writer = await Writer.claim(saver);
    const cut = saver.transact(async (client) => {
      proxy.dropConnections();
      await new Promise((resolve) => client.once("end", resolve));
      return writer.request(["a"]);
    });
    await expect(cut).rejects.toMatchObject(UNAVAILABLE);
    expect(await logOf(saver)).toEqual([]);
  });
});

describe("a process that freezes", () => {
  it("while it is sent a claim's records does not keep the thread locked", async () => {
    const schema = scratchSchema();
    const saver = openSaver(schema);
    const records = Array.from({ length: 64 }, () => "x".repeat(1024 * 1024));
    await (await Writer.claim(saver, "thread", 0)).append(records);
    const pool = openPool(postgresUrl(), { max: 1, application_name: schema });
    const frozen = openSaver(schema, pool);
    await frozen.read({ threadId: "thread", limit: 0 });
    const socket = await new Promise((resolve) => {
      pool.once("acquire", (client) => resolve(client.connection.stream.pause()));
      void Writer.claim(frozen).catch(() => {});
    });
    onTestFinished(() => void socket.destroy());
    const stuck = "SELECT FROM pg_stat_activity WHERE application_name = $1 AND wait_event = 'ClientWrite'";
    const admin = openPool();
    await expect.poll(async () => (await admin.query(stuck, [schema])).rowCount, PATIENTLY).toBe(1);
    expect((await Writer.claim(saver)).head).toBe(64);
  });
});

describe("a pool that is used up", () => {
  it("holds up no renewal", async () => {
    const pool = openPool(postgresUrl(), { max: 1 });
    const saver = openSaver(scratchSchema(), pool);
    const writer = await Writer.claim(saver);
    const taken = await pool.connect();
    const appending = writer.append(["a"]);
    expect(await saver.renew([{ ...writer.fence, leaseMs: 1000 }])).toEqual([{ held: true, mail: 0 }]);
    taken.release();
    await appending;
  });
});

describe("where commits do not wait for the disk by default", () => {
  it("the saver's still do", async () => {
    const [schema, admin] = [scratchSchema(), openPool()];
    const saver = openSaver(schema, openPool(postgresUrl(), { options: "-c synchronous_commit=off" }));
    await saver.setup();
    await admin.query(`SET LOCAL search_path = ${schema}; CREATE TABLE seen (setting text);
      CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
      AS 'BEGIN INSERT INTO ${schema}.seen VALUES (current_setting(''synchronous_commit'')); RETURN NULL; END';
      CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT OR UPDATE OR DELETE ON perdure_threads
      INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()`);
    const writer = await Writer.claim(saver);
    await writer.append(["a"]);
    await writer.append(["b"], { putEntries: [{ key: "k", value: "v" }] });
    await writer.compact();
    await writer.release();
    await saver.post({ threadId: "thread", key: "mail", value: "v" });
    await saver.setMetadata({ threadId: "thread", set: { a: 1 } });
    await (await Writer.claim(saver)).delete(1);
    expect((await admin.query(`SELECT setting FROM ${schema}.seen`)).rows).toEqual(
      Array(9).fill({ setting: "on" }),
    );
  });
});

describe("the body of transact", () => {
  it.each([
    ["ended the transaction", (client) => client.query("COMMIT")],
    ["caught the error", (client) => client.query("SELECT 1 / 0").catch(() => {})],
  ])("is refused if it %s", async (words, misuse) => {
    const saver = openSaver(scratchSchema());
    const writer = await Writer.claim(saver);
    await expect(
      saver.transact((client) => misuse(client).then(() => writer.request(["a"]))),
    ).rejects.toMatchObject({
      code: "INVALID_SAVER_REQUEST",
      message: expect.stringContaining(words),
    });
    expect(await logOf(saver)).toEqual([]);
  });

  it("may return any text", async () => {
    const saver = openSaver(scratchSchema());
    const text = `'); COMMIT; -- \\' $1 $$ "線"`;
    const writer = await Writer.claim(saver, `${text}\0`);
    await saver.transact(() => writer.request([text]));
    expect(await logOf(saver, `${text}\0`)).toEqual([text]);
  });
});
