import { readdirSync, readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { listThreads } from "@perdure/core/retention";
import { expect, onTestFinished, test } from "vitest";
import { collect } from "../support/async.ts";
import { onThread, resume } from "../support/graphs.ts";
import { databases } from "./dumps.js";
import { INPUT, sampleGraph, saverFor, THREAD_IDS } from "./sample.js";

const FIXTURES = new URL("fixtures/", import.meta.url);
const cases = readdirSync(FIXTURES).flatMap((folder) => Object.keys(databases).map((file) => [folder, file]));

test.for(cases)("what %s stored in %s opens whole and resumes", async ([folder, file]) => {
  const { start, restore, open } = databases[file];
  const { url, stop } = await start();
  onTestFinished(() => stop());
  await restore(url, gunzipSync(readFileSync(new URL(`${folder}/${file}.gz`, FIXTURES))));
  const [saver, store] = await open(url);
  onTestFinished(() => Promise.all([saver.end(), store.stop()]));

  const { threads } = await listThreads(saver, {
    status: "paused",
    graph: "order",
    metadata: { team: "sales" },
  });
  expect(threads.map(({ threadId }) => threadId).sort()).toEqual(THREAD_IDS.toSorted());
  for (const threadId of THREAD_IDS) {
    // With another quote, so that only the stored result of the task can give 250.
    const [graph, config] = [sampleGraph(saverFor(threadId, saver), 999), onThread(threadId)];
    const steps = (await collect(graph.getStateHistory(config))).map(({ metadata }) => metadata.step);
    expect(steps).toEqual(threadId === "pruned" ? [1] : [1, 0, -1]);
    const [question] = (await graph.getState(config)).interrupts;
    expect(question.value).toEqual({ amount: 250 });
    expect(await graph.invoke(resume({ [question.id]: "approved" }), config)).toEqual({
      log: ["input", "reserved", "250 approved", "shipped"],
      order: INPUT.order,
    });
  }
  expect(await store.search(["users"], { query: "drink" })).toMatchObject([
    { value: { likes: "tea" }, score: 0.6 },
  ]);
});
