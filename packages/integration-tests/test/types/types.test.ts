import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";

const HERE = fileURLToPath(new URL(".", import.meta.url));
const MODULES = join(HERE, "../../node_modules");

function compile(project, ...options) {
  return spawnSync(join(MODULES, ".bin/tsc"), ["--project", project, ...options], { encoding: "utf8" });
}

test("what should compile does, and what should not does not", () => {
  expect(compile(HERE)).toMatchObject({ stdout: "", status: 0 });
});

test("a chained graph of 200 nodes costs the compiler little, and its names are still checked", () => {
  const folder = mkdtempSync(join(MODULES, ".large-graph-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const each = (line) =>
    Array.from({ length: 200 }, (_, at) => line(`"node${at}"`, `"node${(at + 1) % 200}"`, at)).join("\n");
  const source = `import { Annotation, END, START, StateGraph } from "@perdure/core";
    const nodes = new StateGraph(Annotation.Root({ count: Annotation<number>, note: Annotation<string> }))
    ${each((name) => `.addNode(${name}, async (state) => ({ count: state.count + 1 }))`)};
    nodes.addEdge(START, "node0")
    ${each((name, next, at) => (at % 2 ? `.addEdge(${name}, ${next})` : `.addConditionalEdges(${name}, (state) => (state.count ? ${next} : END))`))}
    .compile();
    // @ts-expect-error one too many
    nodes.addEdge("node0", "node200");`;
  writeFileSync(join(folder, "graph.mts"), source);
  writeFileSync(
    join(folder, "tsconfig.json"),
    JSON.stringify({ extends: join(HERE, "tsconfig.json"), files: ["graph.mts"], include: [] }),
  );

  const { stdout, status } = compile(folder, "--extendedDiagnostics");
  expect(status, stdout).toBe(0);
  // A count, as the time depends on the machine.
  expect(Number(stdout.match(/Instantiations:\s+(\d+)/)[1])).toBeLessThan(500_000);
});
