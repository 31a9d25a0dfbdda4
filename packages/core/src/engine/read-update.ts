import { InvalidUpdateError } from "../errors/graph-error.ts";
import { describe, quote, suggest } from "../errors/wording.ts";
import { START } from "../graph/constants.ts";
import type { PlanKey, WritableKeys } from "../graph/plan.ts";
import { Relayed } from "../graph/relayed.ts";
import type { ChannelRules } from "../state/channel.ts";
import { asOverwrite } from "../state/overwrite.ts";
import { parse } from "../state/standard-schema.ts";
import { copyValue } from "../values/copy-value.ts";
import { nodeOf, subjectOf, type Write } from "./task.ts";

export interface ReaderOptions {
  /** The writes are to share no data with what was given. */
  readonly copies?: boolean;
  /** Whether a key that cannot be written is left out, and not refused. */
  readonly ignores?: ((key: string) => boolean) | undefined;
  /** Wraps a value that comes straight from a parent graph's state. */
  readonly relay?: ((key: PlanKey, rules: ChannelRules, value: unknown) => Relayed | undefined) | undefined;
}

function checkObject(update: unknown, writer: string): asserts update is Record<string, unknown> {
  // Maps, dates and the like have no keys of their own, and would pass as empty updates.
  if (
    typeof update === "object" &&
    (update?.constructor === Object || Object.prototype.toString.call(update) === "[object Object]")
  )
    return;
  throw writer === START
    ? new InvalidUpdateError(
        "INVALID_INPUT",
        `The input is ${describe(update)}. Pass an object of state keys, a Command, or null to continue a thread.`,
      )
    : new InvalidUpdateError(
        "INVALID_GRAPH_NODE_RETURN_VALUE",
        `${subjectOf(writer)} returned ${describe(update)}. Return an object of state keys, a Command, or nothing.`,
        { node: writer },
      );
}

/** The keys and values of a `Command`'s update, which may also be a list of pairs. */
export function entriesOf(update: unknown, writer: string): [string, unknown][] {
  const isPair = (pair: unknown): boolean =>
    Array.isArray(pair) && pair.length === 2 && typeof pair[0] === "string";
  if (update === undefined || update === null) return [];
  if (Array.isArray(update) && update.every(isPair)) return update;
  checkObject(update, writer);
  return Object.entries(update);
}

/** Gathers and checks the writes of one writer: a node, or `START` for the caller. */
export class UpdateReader {
  readonly writes: Write[] = [];
  /** The checks of asynchronous schemas. The writes are not ready until these resolve. */
  checks: Promise<void>[] | undefined = undefined;
  readonly #keys: WritableKeys;
  readonly #writer: string;
  readonly #options: ReaderOptions;

  constructor(keys: WritableKeys, writer: string, options: ReaderOptions = {}) {
    this.#keys = keys;
    this.#writer = writer;
    this.#options = options;
  }

  addObject(update: unknown): void {
    checkObject(update, this.#writer);
    for (const name of Object.keys(update)) this.#add(name, update[name]);
  }

  addCommandUpdate(update: unknown): void {
    for (const [name, value] of entriesOf(update, this.#writer)) this.#add(name, value);
  }

  #add(name: string, given: unknown): void {
    const found = this.#keys.get(name);
    const node = nodeOf(this.#writer);
    const { copies, ignores, relay } = this.#options;
    if (found === undefined) {
      if (ignores?.(name)) return;
      throw new InvalidUpdateError(
        "UNKNOWN_STATE_KEY",
        `${subjectOf(this.#writer)} has a value for ${quote(name)}, which is not a key of the graph's ` +
          `${node ? "state" : "input"}. ${suggest(name, this.#keys.keys())}`,
        { node, key: name },
      );
    }
    const [key, rules] = found;
    const relayed = given instanceof Relayed ? given : relay?.(key, rules, given);
    const wrapped =
      relayed ?? (typeof given === "object" ? asOverwrite(given, key.reducer !== undefined) : undefined);
    const value = wrapped ? wrapped.value : given;
    const overwrite = relayed ? relayed.overwrite : wrapped !== undefined;
    const write: Write = {
      key,
      value: copies && !key.untracked ? copyValue(value) : value,
      overwrite,
      origin: relayed?.origin,
    };
    this.writes.push(write);
    const schema = overwrite ? rules.valueSchema : rules.updateSchema;
    if (schema === undefined || relayed?.checked) return;

    const parsed = parse(schema, write.value, name, (issues, cause) => {
      const message = `${subjectOf(this.#writer)} has a value that fails its schema. ${issues}`;
      return new InvalidUpdateError("INVALID_VALUE", message, { node, key: name, cause });
    });
    if (!(parsed instanceof Promise)) write.value = parsed.value;
    else {
      const check = parsed.then((output) => {
        write.value = output.value;
      });
      // A later key may be refused at once, and then nobody awaits this check.
      check.catch(() => {});
      this.checks ??= [];
      this.checks.push(check);
    }
  }
}
