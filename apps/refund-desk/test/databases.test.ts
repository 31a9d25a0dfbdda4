import { readdirSync } from "node:fs";
import { startPostgres, startRedis } from "@perdure/test-servers";
import { describe, test } from "vitest";
import { newSandbox } from "./new-sandbox.ts";

const PASSWORD = "open-sesame";

describe.concurrent.each([
  ["postgres", "postgres", () => startPostgres()],
  ["redis", "default", () => startRedis({ args: ["--requirepass", PASSWORD] })],
])("on %s", (_, username, start) => {
  test("a refund outlives its process and the server, and is paid once", async (context) => {
    const { expect } = context;
    const [desk, server] = [await newSandbox(context), await start()];
    context.onTestFinished(() => server.stop());
    const db = ["--db", Object.assign(new URL(server.url), { username, password: PASSWORD }).href];

    expect((await desk.run("open", "R-1", "A-1001", "250", ...db)).stdout).toContain(
      "waiting for a supervisor",
    );
    desk.killAtNextPayment();
    expect((await desk.run("approve", "R-1", "--by", "Ada", ...db)).signal).toBe("SIGKILL");
    await server.restart({ crash: true });
    expect(await desk.run("continue", "R-1", ...db)).toMatchObject({ code: 0, stderr: "" });
    expect((await desk.run("list", ...db)).stdout).toMatch(/R-1.*paid as/);
    expect(desk.ledger.entries().map(({ kind }) => kind)).toEqual(["first", "repeat"]);
    expect(readdirSync(desk.folder)).toEqual(["ledger.jsonl"]);
  });

  test("a wrong user or a server that is down gets a code, and no password is shown", async (context) => {
    const [desk, server] = [await newSandbox(context), await start()];
    context.onTestFinished(() => server.stop());
    const url = Object.assign(new URL(server.url), { username: "stranger", password: PASSWORD }).href;
    const expectRefusal = async () => {
      const { code, stdout, stderr } = await desk.run("list", "--db", url);
      context.expect([code, stdout]).toEqual([1, ""]);
      context.expect(stderr).toMatch(/^error: .*\[STORAGE_\w+\]\n$/);
      context.expect(stderr).not.toContain(PASSWORD);
    };
    await expectRefusal();
    await server.restart({ whileDown: expectRefusal });
  });
});

test.concurrent.for([
  [2, `--db=mysql://me:${PASSWORD}@db.invalid/app`],
  [2, `--db=postgres:/me:${PASSWORD}@db.invalid/app`],
  [2, `--bd=redis://me:it's-${PASSWORD}@db.invalid`],
  [1, `--db=postgres://me:${PASSWORD}@db.invalid:port/app`],
  [1, `--db=redis://me:${PASSWORD}@db.invalid:port`],
] as const)(
  "exits with %i for %s, shows no password and makes no file",
  async ([code, argument], context) => {
    const desk = await newSandbox(context);
    const finished = await desk.run("list", argument);
    context
      .expect(finished)
      .toMatchObject({ code, stdout: "", stderr: context.expect.stringMatching(/^error: /) });
    context.expect(finished.stderr).not.toContain(PASSWORD);
    context.expect(readdirSync(desk.folder)).toEqual([]);
  },
);
