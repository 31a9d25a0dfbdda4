import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { beforeAll, describe, expect, it } from "vitest";
import { BROKEN_SAVERS } from "./broken-savers.ts";
import { BROKEN_STORES } from "./broken-stores.ts";

const VITEST = fileURLToPath(new URL("../../../../node_modules/vitest/vitest.mjs", import.meta.url));

let results: { ancestorTitles: string[]; title: string; status: string }[];

beforeAll(async () => {
  const args = [VITEST, "run", "--config=kit.config.js", "--reporter=json"];
  const options = { cwd: new URL(".", import.meta.url), maxBuffer: 2 ** 28 };
  const report = await new Promise<string>((resolve, reject) =>
    execFile(process.execPath, args, options, (error, stdout) => (stdout ? resolve(stdout) : reject(error))),
  );
  results = JSON.parse(report).testResults[0].assertionResults;
});

function cases(suite, status) {
  const own = results.filter((result) => result.ancestorTitles[0] === suite && result.status === status);
  return own.map(({ title }) => title);
}

describe.each([
  ["saver", BROKEN_SAVERS],
  ["store", BROKEN_STORES],
])("the conformance kit, given a %s", (kind, broken) => {
  it("passes it if it is whole", () => {
    expect(cases(`a ${kind} that is whole`, "failed")).toEqual([]);
    expect(cases(`a ${kind} that is whole`, "passed").length).toBeGreaterThan(100);
  });

  it.each(Object.entries(broken))("fails it if it %s", (fault, { fails }) => {
    const failed = cases(`a ${kind} that ${fault}`, "failed");
    expect(failed).toEqual(expect.arrayContaining(fails));
    // An adapter that failed everything would say nothing about the kit.
    expect(failed.length).toBeLessThanOrEqual(12);
  });
});
