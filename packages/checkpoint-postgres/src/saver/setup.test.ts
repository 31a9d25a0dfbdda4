import { Writer } from "@perdure/checkpoint-conformance";
import { postgresUrl } from "@perdure/test-servers";
import { Client } from "pg";
import { describe, expect, it, onTestFinished } from "vitest";
import { openPool, openSaver, scratchSchema } from "../../test/scratch-schemas.ts";
import { PostgresSaver } from "./postgres-saver.ts";

const failure = (code, words) => ({ code, message: expect.stringContaining(words) });

function urlWith(changes) {
  return Object.assign(new URL(postgresUrl()), changes).href;
}

describe("setup", () => {
  it.each(["read committed", "serializable"])("is safe from many sessions at once, at %s", async (level) => {
    const schema = scratchSchema();
    const options = `-c default_transaction_isolation=${level.replace(" ", "\\ ")}`;
    const savers = Array.from({ length: 12 }, () => openSaver(schema, openPool(postgresUrl(), { options })));
    await Promise.all(savers.map((saver) => saver.setup()));
    expect((await openPool().query(`TABLE ${schema}.perdure_schema`)).rows).toEqual([
      { part: "saver", version: 1 },
    ]);
    expect(await (await Writer.claim(savers[0])).append(["a"])).toMatchObject({ head: 1 });
  });

  it("can be left to the user's migrations, and the saver's role then needs only its rows", async () => {
    const admin = openPool();
    const role = `role_${crypto.randomUUID().slice(0, 8)}`;
    await admin.query(`CREATE ROLE ${role}`);
    onTestFinished(() => admin.query(`DROP ROLE ${role}`));
    const schema = scratchSchema();
    const pool = openPool().on("connect", (client) => void client.query(`SET ROLE ${role}`));
    const saver = openSaver(schema, pool);
    await expect(saver.setup()).rejects.toMatchObject(failure("STORAGE_FAILED", "setupSql()"));

    const sql = PostgresSaver.setupSql({ schema });
    await admin.query(`BEGIN; ${sql} ${sql} COMMIT; GRANT USAGE ON SCHEMA ${schema} TO ${role};
      GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA ${schema} TO ${role}`);
    const writer = await Writer.claim(saver);
    await writer.append(["a"], { putEntries: [{ key: "k", value: "v" }] });
    await saver.publish("channel", "message");
    const renew = () => saver.renew([{ ...writer.fence, leaseMs: 1000 }]);
    expect(await renew()).toEqual([{ held: true, mail: 0 }]);
    // Renewals have connections of their own, which the pool's listener has prepared as well.
    await admin.query(`REVOKE UPDATE ON ${schema}.perdure_threads FROM ${role}`);
    await expect(renew()).rejects.toMatchObject(failure("STORAGE_FAILED", "permission denied"));
  });

  it.each([
    ["perdure_records (id int)", "perdure_records"],
    ["perdure_schema (name text)", "perdure_schema"],
  ])("refuses someone else's table %s, and adds nothing", async (table, words) => {
    const [schema, admin] = [scratchSchema(), openPool()];
    await admin.query(`CREATE SCHEMA ${schema} CREATE TABLE ${table}`);
    await expect(openSaver(schema).setup()).rejects.toMatchObject(failure("STORAGE_FOREIGN", words));
    expect((await admin.query("SELECT FROM pg_tables WHERE schemaname = $1", [schema])).rowCount).toBe(1);
  });

  it.each([
    ["UPDATE perdure_schema SET version = 2", failure("STORAGE_TOO_NEW", "version 2")],
    ["DROP TABLE perdure_records", failure("STORAGE_DAMAGED", "perdure_records")],
  ])("reports a schema after %s", async (statement, expected) => {
    const schema = scratchSchema();
    await openSaver(schema).setup();
    await openPool().query(`SET LOCAL search_path = ${schema}; ${statement}`);
    await expect(Writer.claim(openSaver(schema))).rejects.toMatchObject(expected);
  });

  it("refuses a database that could not hold all text", async () => {
    const [admin, name] = [openPool(), `latin_${crypto.randomUUID().slice(0, 8)}`];
    await admin.query(
      `CREATE DATABASE ${name} ENCODING LATIN1 LOCALE 'C' LOCALE_PROVIDER libc TEMPLATE template0`,
    );
    onTestFinished(() => admin.query(`DROP DATABASE ${name} WITH (FORCE)`));
    await expect(openSaver("public", urlWith({ pathname: name })).setup()).rejects.toMatchObject(
      failure("STORAGE_FOREIGN", "LATIN1"),
    );
  });

  it.each([
    [{ pathname: "absent" }, "Create the database"],
    [{ username: "absent", password: "secret-word" }, "user name"],
  ])("names the fix for a URL with %j, and not the password", async (changes, words) => {
    const error = await openSaver("public", urlWith(changes))
      .setup()
      .catch((reason) => reason);
    expect(error).toMatchObject(failure("STORAGE_FAILED", words));
    expect(error.message).not.toContain("secret-word");
  });
});

describe("a bad argument is refused at once", () => {
  it.each([
    [undefined, {}, "postgres://"],
    ["", {}, "postgres://"],
    ["threads.db", {}, "postgres://"],
    [new Client(), {}, "not a Client"],
    ["postgres://", { schema: "" }, "schema"],
    ["postgres://", { schema: "é".repeat(32) }, "63 bytes"],
    ["postgres://", { schema: "a\0" }, "NUL"],
    ["postgres://", { shema: "a" }, "Use one of: schema"],
    ["postgres://", { queryTimeoutMs: 0 }, "queryTimeoutMs"],
  ])("case %#", (source, options, words) => {
    expect(() => new PostgresSaver(source, options)).toThrow(words);
  });
});

describe("end", () => {
  it("closes what the saver opened, and leaves the user's pool as it was", async () => {
    const [schema, admin] = [scratchSchema(), openPool()];
    const pool = openPool(postgresUrl(), { application_name: schema, max: 1 });
    const sessions = async () =>
      (await admin.query("SELECT FROM pg_stat_activity WHERE application_name = $1", [schema])).rowCount;
    const saver = openSaver(schema, pool);
    await saver.renew([{ ...(await Writer.claim(saver)).fence, leaseMs: 1 }]);
    await saver.subscribe("channel", () => {});
    await expect.poll(sessions).toBe(3);
    await saver.end();
    await expect.poll(sessions).toBe(1);
    expect((await pool.query("SELECT 1 AS one")).rows).toEqual([{ one: 1 }]);
    expect(pool.listenerCount("error")).toBe(0);
  });
});
