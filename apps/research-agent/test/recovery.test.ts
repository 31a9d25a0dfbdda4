import { test } from "vitest";
import { QUESTION, SAMPLES, Sandbox } from "./sandbox.ts";

const START = ["start", "feed", SAMPLES, QUESTION];

test.concurrent("a search is retried, and later continued alone", async ({ expect, onTestFinished }) => {
  const box = new Sandbox({ onTestFinished });
  const failed = await box.runWithFaults({ FAIL_READ: "feeding.md", FAIL_TIMES: "3" }, ...START);
  expect(failed).toMatchObject({ code: 1, stderr: expect.stringMatching(/attempt 3.*\[READ_FAILED\]/s) });
  const continued = await box.runWithFaults({ FAIL_READ: "feeding.md", FAIL_TIMES: "2" }, "continue", "feed");
  expect(continued.stderr.match(/ {2}searched/g)).toHaveLength(1);
  expect(continued.stdout).toContain("Feed fondant instead");
});

test.concurrent("a kill just after the notice leaves one notice", async ({ expect, onTestFinished }) => {
  const box = new Sandbox({ onTestFinished });
  expect((await box.runWithFaults({ KILL_AFTER_WRITE: "notices" }, ...START)).code).toBe("SIGKILL");
  const continued = await box.run("continue", "feed");
  expect(continued.stdout).toContain("draft 2 waits");
  expect(continued.stderr).not.toContain("searched");
  expect(box.notices()).toHaveLength(1);
});

test.concurrent("a kill just after the report keeps the approval", async ({ expect, onTestFinished }) => {
  const box = new Sandbox({ onTestFinished });
  await box.run(...START);
  expect((await box.runWithFaults({ KILL_AFTER_WRITE: "feed.md" }, "approve", "feed")).code).toBe("SIGKILL");
  expect((await box.run("continue", "feed")).stdout).toContain("approved and written");
});

test.concurrent("of two starts, or two answers, at once, one wins", async ({ expect, onTestFinished }) => {
  const box = new Sandbox({ onTestFinished });
  const starts = await Promise.all([box.run(...START), box.run(...START)]);
  const answers = await Promise.all([box.run("approve", "feed"), box.run("reject", "feed")]);
  for (const pair of [starts, answers]) expect(pair.map(({ code }) => code).sort()).toEqual([0, 1]);
});
