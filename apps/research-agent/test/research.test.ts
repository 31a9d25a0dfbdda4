import { test } from "vitest";
import { QUESTION, SAMPLES, Sandbox } from "./sandbox.ts";

test.concurrent("an approved report cites files and lines, after one notice", async ({
  expect,
  onTestFinished,
}) => {
  const box = new Sandbox({ onTestFinished });
  const started = await box.run("start", "feed", SAMPLES, QUESTION);
  expect(started.stderr).toMatch(/^Looking for "feed", "bees" and "winter" in 4 files/);
  expect(started.stdout).toContain("feed: draft 2 waits for a decision.");
  expect((await box.run("approve", "feed")).code).toBe(0);
  expect(box.read("feed.md")).toMatch(/feeding\.md:12-13 \(Feeding > Winter\)\n\n```text\nDo not feed syrup/);
  expect(box.read("feed.md")).toContain("Extractive");
  expect(box.notices()).toHaveLength(1);
  expect((await box.run("reject", "feed")).stderr).toContain("[NOT_WAITING]");
});

test.concurrent("the answer follows the question, and admits what is lacking", async ({
  expect,
  onTestFinished,
}) => {
  const box = new Sandbox({ onTestFinished });
  const partly = await box.run("start", "a", SAMPLES, "How do I treat varroa in Peru?");
  expect(partly.stderr).toContain("That is thin");
  expect(partly.stdout).toContain("oxalic acid");
  expect(partly.stdout).toContain('Caution: No file that was searched mentions "peru".');
  expect(await box.run("start", "b", SAMPLES, "What is the capital of France?")).toMatchObject({
    code: 3,
    stdout: expect.stringContaining("Found nothing on this question in 4 files."),
  });
});

test.concurrent("the reviewer sends a poor draft back", async ({ expect, onTestFinished }) => {
  const same = "Wax melts in the sun.\n\nWax melts in the sun!\n\n- wax melts in the sun\n";
  const box = new Sandbox(
    { onTestFinished },
    { "in/a.txt": same, "in/b.txt": "Old wax melts in the sun too, if it is left out on a warm day." },
  );
  const { stderr } = await box.run("start", "wax", "in", "When does wax melt?");
  expect(stderr).toContain(
    "sent it back: quote 2 repeats quote 1; quote 3 repeats quote 1; it rests on one file",
  );
  expect(stderr).toMatch(/Wrote draft 2, with 2 quotes\nThe reviewer passed it/);
  // The reviewer objected to draft 1, but a person may still choose it.
  expect((await box.run("rewind", "wax", "1")).stdout).toContain("draft 1 waits");
});

test.concurrent("a rewind loses no draft, even after a rejection", async ({ expect, onTestFinished }) => {
  const box = new Sandbox({ onTestFinished });
  await box.run("start", "feed", SAMPLES, QUESTION);
  await box.run("edit", "feed", "--drop", "2,3,4", "--summary", "Fondant.");
  expect((await box.run("reject", "feed", "--reason", "short")).stdout).toContain("rejected (short)");
  await box.run("rewind", "feed", "1");
  await box.run("edit", "feed", "--drop", "1");
  await box.run("rewind", "feed", "3");
  expect((await box.run("drafts", "feed")).stdout).toContain(
    "\n* 3  1 quote   edited from 2\n  4  2 quotes  edited from 1\n",
  );
  await box.run("approve", "feed", "--draft", "3");
  expect(box.read("feed.md")).toContain("**Summary:** Fondant.");
  expect(box.read("feed.md")).not.toContain("## 2.");
});

test.concurrent("a refused command leaves the draft waiting, and files alone", async ({
  expect,
  onTestFinished,
}) => {
  const box = new Sandbox({ onTestFinished }, { "feed.md": "mine" });
  await box.run("start", "feed", SAMPLES, QUESTION);
  const refusals: [string[], number, string][] = [
    [["edit", "feed", "--drop", "9"], 1, "draft 2 has only 4 quotes"],
    [["approve", "feed"], 1, "file already exists"],
    [["approve", "feed", "--draft", "1"], 1, "[NOT_WAITING]"],
    [["start", "feed", SAMPLES, "swarms"], 1, "[NAME_TAKEN]"],
    [["start", "other", "absent", "swarms"], 1, "no such file or directory"],
    [["start", "other", SAMPLES, "what is it?"], 2, "no word to search for"],
  ];
  for (const [args, code, message] of refusals) {
    expect(await box.run(...args)).toMatchObject({ code, stderr: expect.stringContaining(message) });
  }
  expect((await box.run("approve", "feed", "--out", "new.md")).code).toBe(0);
  expect(box.read("feed.md")).toBe("mine");
  expect(box.notices()).toHaveLength(1);
});
