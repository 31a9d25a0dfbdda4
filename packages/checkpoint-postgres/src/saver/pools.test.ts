import { postgresUrl } from "@perdure/test-servers";
import { expect, it, vi } from "vitest";
import { openPool, openSaver, scratchSchema } from "../../test/scratch-schemas.ts";

it("fails no call for meeting another, where transactions are serializable by default", async () => {
  const schema = scratchSchema();
  const pool = openPool(postgresUrl(), { options: "-c default_transaction_isolation=serializable" });
  const savers = [1, 2, 3].map(() => openSaver(schema, pool));
  const calls = Array.from({ length: 20 }, (_, n) => [
    savers[n % 3].post({ threadId: "t", key: `${n}`, value: "v" }),
    savers[n % 3].setMetadata({ threadId: "t", set: { [n]: n } }),
  ]);
  await Promise.all(calls.flat());
  const { header } = await savers[0].read({ threadId: "t", limit: 0 });
  expect([header.mail, Object.keys(header.metadata).length]).toEqual([20, 20]);
});

it("says that the pool has ended, and lets go of the connection on which it listened", async () => {
  const schema = scratchSchema();
  const pool = openPool(postgresUrl(), { application_name: schema });
  const saver = openSaver(schema, pool);
  const observer = openPool();
  const sessions = async () =>
    (await observer.query("SELECT query FROM pg_stat_activity WHERE application_name = $1", [schema])).rows;
  await saver.subscribe("channel", () => {});
  await expect.poll(sessions, { timeout: 30_000 }).toContainEqual({ query: "LISTEN perdure" });
  await pool.end();
  await expect(saver.list({ limit: 1 })).rejects.toMatchObject({ code: "STORAGE_CLOSED" });
  await vi.waitFor(async () => expect(await sessions()).toEqual([]), { timeout: 30_000 });
});

it("keeps one listener on a pool that many savers share, until the last has ended", async () => {
  const pool = openPool();
  const [last, ...others] = Array.from({ length: 12 }, () => openSaver("unused", pool));
  expect(pool.listenerCount("error")).toBe(1);
  await Promise.all(others.map((saver) => saver.end()));
  expect(pool.listenerCount("error")).toBe(1);
  await last.end();
  expect(pool.listenerCount("error")).toBe(0);
});

it.each([
  ["a password that is not encoded", (host) => `postgres://user:secret#word@${host}/db`],
  ["a password that is badly encoded", (host) => `postgres://user:secret%ff@${host}/db`],
  ["a certificate that is missing", (host) => `postgres://user:secret@${host}/db?sslrootcert=absent.pem`],
])("blames the URL, and not the server, for %s", async (_, urlAt) => {
  const error = await openSaver("unused", urlAt(new URL(postgresUrl()).host))
    .setup()
    .catch((error) => error);
  expect(error).toMatchObject({ code: "STORAGE_FAILED", message: expect.stringContaining("Check the URL") });
  expect(error.message).not.toContain("secret");
});
