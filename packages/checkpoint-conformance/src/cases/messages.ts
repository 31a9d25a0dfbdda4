import { expect, vi } from "vitest";
import type { DeclareCase } from "../fixture.ts";
import { listen } from "../listen.ts";
import { range } from "../observe.ts";

export function messageCases(test: DeclareCase): void {
  test("subscribers of a channel hear each later message once, in order", async ({ saver, peer }) => {
    const elsewhere = await listen(peer, "channel-2");
    await saver.publish("channel", "too early");
    const listeners = [await listen(saver, "channel"), await listen(peer, "channel")];
    const messages = [...range(1, 30).map(String), "", "é😀'\"\\", "long".repeat(5000)];
    await Promise.all(messages.map((message) => saver.publish("channel", message)));
    await saver.publish("channel-2", "other");
    for (const listener of listeners) await listener.finish(messages);
    await elsewhere.finish(["other"]);
  });

  test("a listener that throws affects nobody else, and goes on hearing", async ({ saver }) => {
    const throwing = vi.fn(() => {
      throw new Error("A listener's own trouble");
    });
    const unsubscribe = await saver.subscribe("channel", throwing);
    const listener = await listen(saver, "channel");
    for (const message of ["a", "b"]) await saver.publish("channel", message);
    await listener.finish(["a", "b"]);
    expect(throwing).toHaveBeenCalledTimes(2);
    await unsubscribe();
  });

  test("unsubscribing ends one subscription, even of a function that has two", async ({ saver, peer }) => {
    const heard = vi.fn();
    const [first, second] = [
      await saver.subscribe("channel", heard),
      await saver.subscribe("channel", heard),
    ];
    const witness = await listen(saver, "channel");
    await first();
    await first();
    await peer.publish("channel", "a");
    await witness.finish(["a"]);
    await second();

    await peer.publish("channel", "unheard");
    const later = await listen(saver, "channel");
    await second();
    await peer.publish("channel", "b");
    await later.finish(["b"]);
    expect(heard.mock.calls).toEqual([["a"]]);
  });

  test("a listener may publish, and everyone still hears one order", async ({ saver }) => {
    const unsubscribe = await saver.subscribe("channel", (message) => {
      if (message === "question") void saver.publish("channel", "answer");
    });
    const listener = await listen(saver, "channel");
    await saver.publish("channel", "question");
    await listener.finish(["question", "answer"]);
    await unsubscribe();
  });

  test("equal messages sent together are all heard", async ({ saver, peer }) => {
    const listener = await listen(peer, "channel");
    const messages = ["same", "same", "same", "x".repeat(30_000), "x".repeat(30_000), "😀".repeat(9000)];
    await Promise.all(messages.map((message) => saver.publish("channel", message)));
    await listener.finish(messages);
  });
}
