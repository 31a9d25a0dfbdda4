import { GraphError } from "@perdure/core";
import { COUNT, checkOptions, type OptionRule, optionsRule } from "@perdure/core/extend";
import type { PostgresPoolConfig, RedisOptions } from "bullmq";

/** A `redis://`, `rediss://`, `postgres://` or `postgresql://` URL, or the options of one of the two drivers. */
export type QueueServer = string | DriverOptions;

export type DriverOptions =
  | { readonly redis: RedisOptions; readonly postgres?: undefined }
  | { readonly postgres: PostgresPoolConfig; readonly redis?: undefined };

/** At most `count` jobs of one graph begin in each window of `perMs`, over all workers. */
export interface RateLimit {
  readonly count: number;
  readonly perMs: number;
}

/** The options of `new BullMQDispatcher()`. */
export interface BullMQDispatcherOptions {
  /** Keeps apart applications that share a server. Those with different savers need different ones. `"perdure-queue"` by default. */
  readonly prefix?: string | undefined;
  /** Workers enforce it, so give them all the same. By default there is none. */
  readonly rateLimit?: RateLimit | undefined;
}

const OWNER = "new BullMQDispatcher()";

/** Postgres takes the count as a 32-bit integer. */
const SMALL_COUNT: OptionRule = [
  (value) => COUNT[0](value) && (value as number) < 2 ** 31,
  "a whole number from 1 to 2³¹ − 1",
];

const PLAIN_OPTIONS: OptionRule = [
  (value) => typeof value === "object" && value !== null && !("connect" in value) && !Array.isArray(value),
  "an object of the driver's options, as the dispatcher opens connections of its own",
  (value) => (typeof value === "string" ? "a string" : "a client, a pool or another value"),
];

export function checkDispatcherOptions(options: BullMQDispatcherOptions): void {
  if (typeof options === "string") {
    // It may be the URL, which the usual message would show.
    throw new GraphError("INVALID_OPTION", `${OWNER} takes the server first, and then an object of options.`);
  }
  const rate = { count: SMALL_COUNT, perMs: SMALL_COUNT };
  checkOptions(OWNER, options, {
    prefix: [
      (value) => typeof value === "string" && /^[\w.-]{1,64}$/.test(value),
      'from 1 to 64 letters, digits, "_", "." and "-"',
    ],
    rateLimit: optionsRule<RateLimit>("rateLimit", rate),
  });
  if (options.rateLimit) checkOptions("rateLimit", options.rateLimit, rate, ["count", "perMs"]);
}

/** No message shows the URL, which may hold a password. */
export function readServer(server: QueueServer): DriverOptions {
  if (typeof server === "string" && /^rediss?:\/\//.test(server) && URL.canParse(server))
    return { redis: { url: server } };
  if (typeof server === "string" && /^postgres(ql)?:\/\//.test(server))
    return { postgres: { connectionString: server } };
  if (typeof server === "object" && server !== null && !server.redis !== !server.postgres) {
    checkOptions(OWNER, server, { redis: PLAIN_OPTIONS, postgres: PLAIN_OPTIONS });
    return server;
  }
  throw new GraphError(
    "INVALID_OPTION",
    `${OWNER} takes a well-formed redis://, rediss://, postgres:// or postgresql:// URL, or else ` +
      "{ redis: options } or { postgres: options }.",
  );
}
