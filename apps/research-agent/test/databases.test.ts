import { existsSync } from "node:fs";
import { startPostgres, startRedis } from "@perdure/test-servers";
import { test } from "vitest";
import { QUESTION, SAMPLES, Sandbox } from "./sandbox.ts";

test.concurrent.for([
  ["postgresql", () => startPostgres()],
  ["redis", () => startRedis()],
] as const)(
  "a research on %s:// is edited, rewound, killed and finished",
  async ([protocol, start], context) => {
    const { expect } = context;
    const [box, server] = [new Sandbox(context), await start()];
    context.onTestFinished(() => server.stop());
    const env = { RESEARCH_AGENT_DB: server.url.replace(/^\w+/, protocol) };
    const run = (...args: string[]) => box.runWithFaults(env, ...args);

    expect((await run("start", "feed", SAMPLES, QUESTION)).stdout).toContain("draft 2 waits");
    expect((await run("edit", "feed", "--summary", "Only fondant.")).stdout).toContain("draft 3 waits");
    expect((await run("rewind", "feed", "2")).code).toBe(0);
    expect((await box.runWithFaults({ ...env, KILL_AFTER_WRITE: "feed.md" }, "approve", "feed")).code).toBe(
      "SIGKILL",
    );
    expect((await run("continue", "feed")).stdout).toContain("approved and written");
    expect((await run("list")).stdout).toMatch(/^feed: .*approved/);
    expect(box.read("feed.md")).not.toContain("Only fondant.");
    expect(existsSync(box.path(".research.db"))).toBe(false);
  },
);

test("a URL of another kind is refused, without its password", async (context) => {
  const { code, stderr } = await new Sandbox(context).runWithFaults(
    { RESEARCH_AGENT_DB: "mysql://me:open-sesame@db.invalid/app" },
    "list",
  );
  context.expect([code, stderr]).toEqual([2, context.expect.stringContaining("starts with postgres://")]);
  context.expect(stderr).not.toContain("open-sesame");
});
