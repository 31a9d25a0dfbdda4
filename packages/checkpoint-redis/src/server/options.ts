import { checkOptionNames, encodeText, MAX_ID_LENGTH, PerdureError } from "@perdure/checkpoint";
import { type RedisClient, templateFromUrl } from "./clients.ts";

/** Settings that a `RedisSaver` and a `RedisStore` share. */
export interface RedisOptions {
  /** What every key starts with, after the client's own `keyPrefix`. Any text. By default `"perdure"`. */
  readonly prefix?: string | undefined;
  /** How long a call waits for Redis before it fails with `STORAGE_UNAVAILABLE`. By default 5 seconds. */
  readonly timeoutMs?: number | undefined;
  /** Skips the check of the eviction policy, for a server that does not tell it. You vouch for the policy. */
  readonly assumeNoEviction?: boolean | undefined;
}

/** Settings that only `fromUrl` takes. */
export interface RedisUrlOptions {
  /** Whether the URL names a node of a Redis Cluster. The other nodes are found from it. */
  readonly cluster?: boolean | undefined;
}

/** Options that have been checked and have their defaults. */
export interface Settings {
  readonly client: RedisClient;
  /** The start of every key. Only the client's `keyPrefix` can put a brace in it. */
  readonly root: string;
  /** The `prefix` option as it appears in keys. */
  readonly prefix: string;
  readonly timeoutMs: number;
  readonly assumeNoEviction: boolean;
}

const NAMES = ["prefix", "timeoutMs", "assumeNoEviction"];
const DAY_MS = 86_400_000;

/** Checks a constructor's arguments. `others` names the options that the owner reads itself. */
export function readSettings(
  owner: string,
  client: RedisClient,
  options: RedisOptions,
  others: string[] = [],
): Settings {
  if (typeof client?.sendCommand !== "function" || typeof client.duplicate !== "function") {
    throw invalid(
      `${owner} needs an ioredis Redis or Cluster client. For a URL, use await ${owner}.fromUrl(url).`,
    );
  }
  checkOptionNames(owner, options, [...NAMES, ...others]);
  const { prefix: text = "perdure", timeoutMs = 5000, assumeNoEviction = false } = options;
  if (typeof text !== "string" || text === "" || text.length > MAX_ID_LENGTH) {
    throw invalid(`${owner}'s prefix must be a string of 1 to ${MAX_ID_LENGTH} characters.`);
  }
  if (typeof timeoutMs !== "number" || !(timeoutMs >= 1 && timeoutMs <= DAY_MS)) {
    throw invalid(`${owner}'s timeoutMs must be a number from 1 to ${DAY_MS}.`);
  }
  if (typeof assumeNoEviction !== "boolean")
    throw invalid(`${owner}'s assumeNoEviction must be true or false.`);
  // To a cluster, braces choose the slot.
  const prefix = encodeText(text).replaceAll("{", "\\007b").replaceAll("}", "\\007d");
  return { client, root: `${client.options.keyPrefix ?? ""}${prefix}:`, prefix, timeoutMs, assumeNoEviction };
}

/** Checks the arguments of `fromUrl`, and turns them into a constructor's. */
export function readUrl<Options extends RedisOptions>(
  owner: string,
  url: string,
  options: Options & RedisUrlOptions,
  others: string[] = [],
): [RedisClient, Omit<Options, "cluster">] {
  checkOptionNames(`${owner}.fromUrl`, options, [...NAMES, ...others, "cluster"]);
  const { cluster = false, ...rest } = options;
  if (typeof cluster !== "boolean") throw invalid(`${owner}'s cluster must be true or false.`);
  if (!isRedisUrl(url)) {
    // The URL is left out, as it may hold a password.
    throw invalid(
      `${owner}.fromUrl needs a URL like redis://user:password@host:6379/0, or rediss:// for TLS. Percent-encode the password.`,
    );
  }
  if (cluster && Number(new URL(url).pathname.slice(1)) !== 0) {
    throw invalid(`A cluster has only database 0. Leave the number out of ${owner}'s URL, and use a prefix.`);
  }
  return [templateFromUrl(url, cluster), rest];
}

function isRedisUrl(url: unknown): boolean {
  if (typeof url !== "string" || !/^rediss?:\/\//.test(url)) return false;
  try {
    const { hostname, pathname, username, password } = new URL(url);
    decodeURIComponent(`${username}:${password}`);
    return hostname !== "" && /^(\/\d*)?$/.test(pathname);
  } catch {
    return false;
  }
}

function invalid(message: string): PerdureError {
  return new PerdureError("INVALID_OPTION", message);
}
