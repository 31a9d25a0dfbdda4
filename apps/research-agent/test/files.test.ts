import { symlinkSync } from "node:fs";
import { test } from "vitest";
import { Sandbox } from "./sandbox.ts";

const NOTE = "# Wax\n\nIt melts at 63 °C,\nsays the café.\n";

test.concurrent.for([
  ["clean", NOTE],
  ["with a byte-order mark and CRLF", `\ufeff${NOTE.replaceAll("\n", "\r\n")}`],
  ["with CR", NOTE.replaceAll("\n", "\r")],
  ["with its accents decomposed", NOTE.normalize("NFD")],
] as const)("a file %s", async ([, text], { expect, onTestFinished }) => {
  const box = new Sandbox({ onTestFinished }, { "in/a b/ü.md": text });
  const { stdout } = await box.run("start", "wax", "in", "wax café");
  expect(stdout.normalize()).toContain(
    "1. a b/ü.md:3-4 (Wax)\n   > It melts at 63 °C,\n   > says the café.\n",
  );
});

test.concurrent("what cannot be searched is named, with the cause", async ({ expect, onTestFinished }) => {
  const box = new Sandbox(
    { onTestFinished },
    {
      "in/empty.txt": "",
      "in/huge.txt": "wax ".repeat(600_000),
      "in/latin.txt": Buffer.from(NOTE, "latin1"),
      "in/wide.txt": Buffer.from("wax", "utf16le"),
    },
  );
  symlinkSync(".", box.path("in/loop"));
  const { code, stdout } = await box.run("start", "wax", "in", "wax");
  expect(code).toBe(3);
  expect(stdout).toMatch(/huge.txt: over 2 MB.*latin.txt: not UTF-8.*loop: symbolic.*wide.txt: it has NUL/s);
});

test.concurrent("text stays text, and a report is no source", async ({ expect, onTestFinished }) => {
  const box = new Sandbox({ onTestFinished }, { "[a]\n<b>.txt": "wax \x1b[2J ``` <i>" });
  const shown = await box.run("start", "two", ".", "*wax* <i>");
  await box.run("approve", "two");
  expect(shown.stdout).toContain("1. [a]\\u000a<b>.txt:1\n   > wax \\u001b[2J ``` <i>");
  expect(box.read("two.md")).toContain("# \\*wax\\* \\<i>\n\n## 1. \\[a\\]\\\\u000a\\<b>.txt:1\n");
  expect(box.read("two.md")).toContain("````text\nwax \\u001b[2J ``` <i>\n````");
  expect((await box.run("start", "three", ".", "wax")).stdout).toContain("two.md: an earlier report");
});
