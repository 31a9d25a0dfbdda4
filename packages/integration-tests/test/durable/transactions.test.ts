import { interrupt, SaverError } from "@perdure/core";
import { encryptSaver, generateSecret } from "@perdure/core/encryption";
import { sleep, transactionalTask } from "@perdure/durable";
import { entrypoint, task } from "@perdure/functional";
import { postgresUrl } from "@perdure/test-servers";
import Database from "better-sqlite3";
import { Pool } from "pg";
import { expect, onTestFinished, test, vi } from "vitest";
import { gate, rejection, thrownBy } from "../support/async.ts";
import { failsOnce, resume, thread } from "../support/graphs.ts";
import { crashable } from "../support/storage.ts";
import { DAY, onOneRuntime } from "./runtimes.ts";

/** Each makes a table in the saver's database. `insert` writes to it, and then gives what `after` does. */
const LEDGERS = {
  sqlite(path) {
    const db = new Database(path);
    db.exec("CREATE TABLE ledger (n integer)");
    return {
      insert(connection, n, after = () => n) {
        connection.prepare("INSERT INTO ledger VALUES (?)").run(n);
        return after();
      },
      rows: async () => db.prepare("SELECT n FROM ledger ORDER BY n").pluck().all(),
      close: () => db.close(),
    };
  },
  async postgres(schema) {
    const pool = new Pool({ connectionString: postgresUrl() });
    await pool.query(`CREATE TABLE ${schema}.ledger (n integer)`);
    return {
      insert: (client, n, after = () => n) =>
        client.query(`INSERT INTO ${schema}.ledger VALUES ($1)`, [n]).then(after),
      rows: async () =>
        (await pool.query(`SELECT n FROM ${schema}.ledger ORDER BY n`)).rows.map(({ n }) => n),
      close: () => pool.end(),
    };
  },
};

const calling = (body, options = {}) => {
  const credit = transactionalTask({ name: "credit", ...options }, body);
  return { flow: entrypoint("flow", (numbers) => Promise.all(numbers.map((n) => credit(n)))) };
};

for (const name of Object.keys(LEDGERS)) {
  onOneRuntime(
    "a transactional task",
    ({ open, client, worker, locate }) => {
      async function openLedger() {
        await open();
        const ledger = await LEDGERS[name](locate().address);
        onTestFinished(ledger.close);
        return ledger;
      }

      test("writes once for each of many parallel calls, in parallel runs", async () => {
        const { insert, rows } = await openLedger();
        const runtime = await worker({ graphs: calling((db, n) => insert(db, n)), leaseMs: 10_000 });
        const inputs = Array.from({ length: 15 }, (_, run) => [0, 1, 2].map((at) => run * 3 + at));
        expect(
          await Promise.all(inputs.map(async (each) => (await runtime.start("flow", each)).result())),
        ).toEqual(inputs);
        expect(await rows()).toEqual(inputs.flat());
      });

      test.each(["a crash before the commit", "a crash after the commit", "a lost reply", "a failed commit"])(
        "writes once through %s",
        async (trouble) => {
          const { insert, rows } = await openLedger();
          const [inner, met] = [await open(), gate()];
          const { saver, crash } = crashable(inner);
          const fail = () => {
            if (trouble.includes("crash")) crash();
            met.open();
            throw new SaverError("STORAGE_UNAVAILABLE", "The connection dropped.");
          };
          const thenFail = (body) => (db) => {
            const request = body(db);
            return request.then ? request.then(fail) : fail();
          };
          const transact = vi
            .fn((body) => saver.transact(body))
            .mockImplementationOnce((body) =>
              /before|failed/.test(trouble)
                ? inner.transact(thenFail(body))
                : inner.transact(body).then(fail),
            );
          const checkpointer = new Proxy(saver, {
            get: (_, method) => (method === "transact" ? transact : saver[method]),
          });
          const graphs = calling((db, n) => insert(db, n), { retry: { initialInterval: 1 } });
          const run = await (await client({ graphs })).start("flow", [1, 2]);
          await worker({ graphs, checkpointer, onError() {} });
          await met.opened;
          await worker({ graphs });
          expect([await run.result(), await rows()]).toEqual([
            [1, 2],
            [1, 2],
          ]);
        },
      );

      test("writes nothing for an attempt that throws, and once for its retry", async () => {
        const { insert, rows } = await openLedger();
        const after = failsOnce(new Error("Once."), () => "kept");
        const runtime = await worker({
          graphs: calling((db, n) => insert(db, n, after), { retry: { initialInterval: 1 } }),
        });
        expect([await (await runtime.start("flow", [1])).result(), await rows()]).toEqual([["kept"], [1]]);
      });

      test.each([
        ["gives what cannot be stored", () => () => {}],
        ["calls a task", () => task("inner", () => 1)()],
        ["sleeps", () => sleep(DAY)],
      ])("writes nothing, and fails, if it %s", async (_, after) => {
        const { insert, rows } = await openLedger();
        const runtime = await worker({ graphs: calling((db, n) => insert(db, n, after)) });
        expect(await (await runtime.start("flow", [1])).stopped()).toMatchObject({ status: "failed" });
        expect(await rows()).toEqual([]);
      });

      test("writes once on an encrypted saver, across a pause", async () => {
        const { insert, rows } = await openLedger();
        const checkpointer = encryptSaver(await open(), { keys: [{ id: "k", secret: generateSecret() }] });
        const credit = transactionalTask("credit", (db, n) => insert(db, n));
        const flow = entrypoint({ name: "flow", checkpointer }, async (n) => [
          await credit(n),
          interrupt("?"),
        ]);
        await flow.invoke(1, thread);
        expect([await flow.invoke(resume(2), thread), await rows()]).toEqual([[1, 2], [1]]);
      });

      if (name === "sqlite")
        test("writes nothing if its body is async, or only gives a promise", async () => {
          const { insert, rows } = await openLedger();
          for (const body of [
            async (db, n) => insert(db, await n),
            (db, n) => Promise.resolve(insert(db, n)),
          ]) {
            const runtime = await worker({ graphs: calling(body) });
            expect((await rejection((await runtime.start("flow", [1])).result())).message).toContain(
              "synchronous",
            );
            await runtime.stop();
          }
          expect(await rows()).toEqual([]);
        });
    },
    name,
  );
}

onOneRuntime("a transactional task", ({ worker }) => {
  test("is refused unrun by a saver with no transactions, and with a timeout or a cache", async () => {
    const body = vi.fn();
    const run = await (await worker({ graphs: calling(body) })).start("flow", [1]);
    expect(await rejection(run.result())).toMatchObject({ code: "INVALID_TRANSACTION" });
    expect(body).not.toHaveBeenCalled();
    for (const options of [{ timeout: 1 }, { cachePolicy: {} }])
      expect(thrownBy(() => calling(body, options))).toMatchObject({ code: "INVALID_TRANSACTION" });
  });
});
