import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { beforeEach, expect, it, vi } from "vitest";
import { requireProgram } from "./require-program.ts";

let installed: string | undefined;
let said: string;

beforeEach(() => {
  const cache = mkdtempSync(join(tmpdir(), "perdure-cache-"));
  installed = undefined;
  said = "";
  vi.stubEnv("XDG_CACHE_HOME", cache);
  const write = vi.spyOn(process.stderr, "write").mockImplementation((text) => {
    said += text;
    return true;
  });
  return () => {
    write.mockRestore();
    vi.unstubAllEnvs();
    rmSync(cache, { recursive: true });
  };
});

function installer(command, changes = {}) {
  const install = async () => {
    installed = await setImmediate(`/from/${command}`);
  };
  return { command, usable: () => true, folders: () => [], install, ...changes };
}

const need = (...installers) => requireProgram({ title: "Widget", find: () => installed, installers });
const failing = { install: () => Promise.reject(new Error("No such package")) };

it("uses what it finds, and says nothing", async () => {
  installed = "/found";
  expect([await need(installer("get")), said]).toEqual(["/found", ""]);
});

it("installs once for many who ask at once, and says so", async () => {
  expect(await Promise.all([1, 2, 3].map(() => need(installer("get"))))).toEqual(Array(3).fill("/from/get"));
  expect(said).toBe("The tests found no Widget. Installing it: get\n");
});

it("goes on to the next installer that can run", async () => {
  const unusable = installer("second", { usable: () => false });
  expect(await need(installer("first", failing), unusable, installer("third"))).toBe("/from/third");
});

it("names the commands to run, and what went wrong", async () => {
  await expect(
    need(installer("first", failing), installer("second", { usable: () => false })),
  ).rejects.toThrow(/need Widget.*Run `first` or `second`\.\n.*No such package/);
});
