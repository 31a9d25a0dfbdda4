import type { Saver } from "@perdure/checkpoint";
import { expect, vi } from "vitest";

/** A subscription that collects what it hears. */
export interface Listener {
  /** Waits until exactly these messages were heard, then unsubscribes. */
  finish(expected: readonly string[]): Promise<void>;
}

export async function listen(saver: Saver, channel: string): Promise<Listener> {
  const heard: string[] = [];
  const unsubscribe = await saver.subscribe(channel, (message) => heard.push(message));
  return {
    async finish(expected) {
      await vi.waitUntil(() => heard.length >= expected.length, { timeout: 10_000, interval: 2 });
      await unsubscribe();
      expect(heard).toEqual(expected);
    },
  };
}
