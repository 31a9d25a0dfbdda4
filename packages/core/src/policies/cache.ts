import type { Cache } from "@perdure/checkpoint";
import { FUNCTION, type OptionRule, optionsRule } from "../errors/check-options.ts";
import { quote } from "../errors/wording.ts";
import { decode } from "../values/decode.ts";
import { Encoder } from "../values/encoder.ts";

/** Reuses a node's or task's result for the same input. It needs a `cache`. */
export interface CachePolicy<Args extends unknown[] = never> {
  /** Picks what identifies the input, from the list of arguments. By default, all of it does. */
  readonly keyFunc?: ((args: Args) => unknown) | undefined;
  /** In seconds. By default, for ever. */
  readonly ttl?: number | undefined;
}

const POLICY = optionsRule<CachePolicy>("The cache policy", {
  keyFunc: FUNCTION,
  ttl: [(value) => typeof value === "number" && value > 0, "a number of seconds, above 0"],
});

export const CACHE_POLICY: OptionRule = [
  (value) => typeof value === "boolean" || POLICY[0](value),
  "true, false or a cache policy",
];

/** One input's place in a cache. */
export interface CacheSlot {
  readonly hit: { readonly value: unknown } | undefined;
  /** Takes a copy of the value, and gives the way to store it. */
  prepare(value: unknown): () => Promise<void>;
}

/** The code's own text is part of the key, so that neither a namesake nor an older version of it is ever mistaken for it. */
export async function lookUp(
  cache: Cache,
  namespace: readonly [graph: string, subgraph: string, name: string],
  code: unknown,
  policy: CachePolicy,
  args: unknown[],
): Promise<CacheSlot> {
  const [, , name] = namespace;
  const text = (value: unknown, root: string): string =>
    JSON.stringify(new Encoder().encodeWhole(value, `The cache policy of ${quote(name)}`, root, name));
  const identity = String(code) + text(policy.keyFunc ? policy.keyFunc(args as never) : args, "key");
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(identity));
  const key = { namespace, key: btoa(String.fromCharCode(...new Uint8Array(digest))) };
  const stored = await cache.get(key);
  return {
    hit: stored === undefined ? undefined : { value: decode(JSON.parse(stored)) },
    prepare(value) {
      const result = text(value, "result");
      return () => cache.set(key, result, policy.ttl);
    },
  };
}
