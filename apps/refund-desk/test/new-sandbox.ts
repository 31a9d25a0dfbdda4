import type { TestContext } from "vitest";
import { Sandbox } from "../src/sandbox.ts";

/** A sandbox that lasts for one test. */
export async function newSandbox({ onTestFinished }: TestContext): Promise<Sandbox> {
  const sandbox = await Sandbox.start();
  onTestFinished(() => sandbox.close());
  return sandbox;
}
