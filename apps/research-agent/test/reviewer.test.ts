import { MemorySaver } from "@perdure/checkpoint-memory";
import { expect, test } from "vitest";
import type { Drafter } from "../src/drafting/drafter.ts";
import { ResearchAgent } from "../src/research/agent.ts";
import { QUESTION, SAMPLES, Sandbox } from "./sandbox.ts";

test("a drafter that ignores the reviewer is sent back only twice", async ({ onTestFinished }) => {
  const box = new Sandbox({ onTestFinished });
  const drafter: Drafter = ({ passages }) => ({ method: "Stubborn.", quotes: passages.slice(0, 1) });
  const checkpointer = new MemorySaver();
  const progress: string[] = [];
  const agent = new ResearchAgent({
    checkpointer,
    context: { drafter, noticeFolder: box.folder },
    leaseMs: 10_000,
    onProgress: (line) => progress.push(line),
  });
  const { status, values } = await agent.start("feed", SAMPLES, QUESTION);
  expect([status, values.draft?.number]).toEqual(["paused", 3]);
  expect(progress).toContainEqual(expect.stringContaining("still objects"));
});
