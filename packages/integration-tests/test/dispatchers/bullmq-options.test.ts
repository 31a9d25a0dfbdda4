import { inspect } from "node:util";
import { BullMQDispatcher } from "@perdure/queue-bullmq";
import { Pool } from "pg";
import { expect, test } from "vitest";
import { thrownBy } from "../support/async.ts";

// Nothing here connects: a dispatcher does so only at its first use.
const URL = "redis://:open-sesame@queue.invalid";

test.each([
  ["no server", undefined, {}, /redis:\/\/.*postgresql:\/\//],
  ["another scheme", "amqp://:open-sesame@queue.invalid", {}, /well-formed/],
  ["a broken URL", `${URL}:port`, {}, /well-formed/],
  ["options of no named driver", { password: "open-sesame" }, {}, /\{ redis: options \}/],
  ["both drivers", { redis: {}, postgres: {} }, {}, /\{ redis: options \}/],
  ["a URL as options", { redis: URL }, {}, /driver's options/],
  ["a pool", { postgres: new Pool({ password: "open-sesame" }) }, {}, /connections of its own/],
  ["a URL in the place of the options", URL, URL, /object of options/],
  ["a misspelt option", URL, { ratelimit: {} }, /rateLimit/],
  ["a prefix with a colon", URL, { prefix: "a:b" }, /prefix/],
  ["BullMQ's own names", URL, { rateLimit: { max: 1, duration: 1 } }, /max/],
  ["half a rate limit", URL, { rateLimit: { count: 1 } }, /perMs/],
  ["a rate of nothing", URL, { rateLimit: { count: 0, perMs: 1 } }, /count/],
])("a BullMQDispatcher refuses %s", (_, server, options, message) => {
  const error = thrownBy(() => new BullMQDispatcher(server, options));
  expect(error).toMatchObject({ code: "INVALID_OPTION", message: expect.stringMatching(message) });
  expect(inspect(error)).not.toContain("open-sesame");
});

test.each(["redis", "rediss", "postgres", "postgresql"])(
  "a BullMQDispatcher takes a %s URL",
  async (scheme) => {
    await expect(new BullMQDispatcher(`${scheme}://queue.invalid`).close()).resolves.toBeUndefined();
  },
);
