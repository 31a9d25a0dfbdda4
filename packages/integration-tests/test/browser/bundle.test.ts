import { once } from "node:events";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { findBrowser } from "./find-browser.ts";

/** Long enough to install a browser. */
const SET_UP_MS = 15 * 60_000;
const HTML = '<!doctype html><title>Perdure</title><script type="module" src="/page.js"></script>';

const started = {};

beforeAll(async () => {
  const bundle = await build({
    entryPoints: [fileURLToPath(new URL("./page.js", import.meta.url))],
    bundle: true,
    minify: true,
    platform: "browser",
    format: "esm",
    write: false,
    logLevel: "silent",
  });
  const server = createServer(({ url }, response) => {
    const [type, body] = url === "/page.js" ? ["javascript", bundle.outputFiles[0].text] : ["html", HTML];
    response.writeHead(200, { "content-type": `text/${type}; charset=utf-8` }).end(body);
  });
  Object.assign(started, { bundle, server });
  await once(server.listen(0, "127.0.0.1"), "listening");
  started.browser = await chromium.launch({
    executablePath: await findBrowser(),
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking"],
  });
}, SET_UP_MS);

afterAll(async () => {
  await started.browser?.close();
  started.server?.close();
}, 60_000);

/** Runs a scenario of page.js in a new page, which must throw and print nothing. */
async function run(scenario) {
  const page = await started.browser.newPage();
  const noise = [];
  page.on("pageerror", (error) => noise.push(error.message));
  page.on("console", (message) => noise.push(message.text()));
  await page.goto(`http://127.0.0.1:${started.server.address().port}/`);
  expect(noise).toEqual([]);
  const result = await page.evaluate((name) => globalThis.scenarios[name](), scenario);
  await page.close();
  expect(noise).toEqual([]);
  return result;
}

test("the packages bundle for browsers with no warning and no stand-in for Node", () => {
  expect(started.bundle.warnings).toEqual([]);
});

test("a graph pauses and resumes, and its task runs once", async () => {
  const { keys, ...seen } = await run("pauseAndResume");
  expect(seen).toEqual({
    paused: {
      order: "A-1",
      __interrupt__: [{ id: expect.stringMatching(/^[0-9a-f]{32}$/), value: { cents: 250 } }],
    },
    status: "paused",
    next: ["review"],
    finished: { order: "A-1", cents: 250, approved: true },
    lookUps: ["A-1"],
  });
  expect(keys).toEqual([expect.any(String), keys[0]]);
});

test("an entrypoint replays parallel tasks, and reads its previous state", async () => {
  expect(await run("parallelTasks")).toEqual({ totals: [112, 220], ran: [1, 2, 3, 4] });
});

test("retries, timeouts, the cache and streams work", async () => {
  expect(await run("policies")).toEqual({
    runs: 2,
    chunks: [
      ["custom", "priced"],
      ["updates", { review: { cents: 250 } }],
      ["updates", { review: { cents: 250 }, __metadata__: { cached: true } }],
    ],
  });
});

test("the ambient interrupt() fails after an await, and points to the runtime argument", async () => {
  expect(await run("ambientAfterAwait")).toEqual({
    code: "OUTSIDE_NODE",
    message: expect.stringContaining("runtime argument"),
  });
});
