import { InvalidUpdateError } from "../errors/graph-error.ts";
import { describe, quote, suggest } from "../errors/wording.ts";
import { START } from "../graph/constants.ts";
import type { WritableKeys } from "../graph/plan.ts";
import { asOverwrite } from "../state/overwrite.ts";
import { parse } from "../state/standard-schema.ts";
import { nodeOf, subjectOf, type Write } from "./task.ts";

/** Gathers and checks the writes of one writer: a node, or `START` for the caller. */
export class UpdateReader {
  readonly writes: Write[] = [];
  /** The checks of asynchronous schemas. The writes are not ready until these resolve. */
  checks: Promise<void>[] | undefined = undefined;
  readonly #keys: WritableKeys;
  readonly #writer: string;
  readonly #copy: ((value: unknown) => unknown) | undefined;

  /** With `copy`, the writes do not share data with what was given. */
  constructor(keys: WritableKeys, writer: string, copy?: (value: unknown) => unknown) {
    this.#copy = copy;
    this.#keys = keys;
    this.#writer = writer;
  }

  /** Takes an object of keys and values. */
  addObject(update: unknown): void {
    // Maps, dates and the like have no keys of their own, and would pass as empty updates.
    if (
      typeof update !== "object" ||
      (update?.constructor !== Object && Object.prototype.toString.call(update) !== "[object Object]")
    ) {
      throw this.#writer === START
        ? new InvalidUpdateError(
            "INVALID_INPUT",
            `The input is ${describe(update)}. Pass an object of state keys, a Command, or null to continue a thread.`,
          )
        : new InvalidUpdateError(
            "INVALID_GRAPH_NODE_RETURN_VALUE",
            `${subjectOf(this.#writer)} returned ${describe(update)}. Return an object of state keys, a Command, or nothing.`,
            { node: this.#writer },
          );
    }
    for (const name of Object.keys(update as object))
      this.#add(name, (update as Record<string, unknown>)[name]);
  }

  /** Takes a `Command`'s update, which may also be a list of pairs. */
  addCommandUpdate(update: unknown): void {
    if (update === undefined || update === null) return;
    const isPair = (pair: unknown): boolean =>
      Array.isArray(pair) && pair.length === 2 && typeof pair[0] === "string";
    if (Array.isArray(update) && update.every(isPair))
      for (const [name, value] of update) this.#add(name, value);
    else this.addObject(update);
  }

  #add(name: string, given: unknown): void {
    const found = this.#keys.get(name);
    const node = nodeOf(this.#writer);
    if (found === undefined) {
      throw new InvalidUpdateError(
        "UNKNOWN_STATE_KEY",
        `${subjectOf(this.#writer)} has a value for ${quote(name)}, which is not a key of the graph's ` +
          `${node ? "state" : "input"}. ${suggest(name, this.#keys.keys())}`,
        { node, key: name },
      );
    }
    const [key, rules] = found;
    const overwrite = typeof given === "object" ? asOverwrite(given, key.reducer !== undefined) : undefined;
    const write: Write = {
      key,
      value: overwrite ? overwrite.value : given,
      overwrite: overwrite !== undefined,
    };
    if (this.#copy && !key.untracked) write.value = this.#copy(write.value);
    this.writes.push(write);
    const schema = overwrite ? rules.valueSchema : rules.updateSchema;
    if (schema === undefined) return;

    const parsed = parse(schema, write.value, name, (issues, cause) => {
      const message = `${subjectOf(this.#writer)} has a value that fails its schema. ${issues}`;
      return new InvalidUpdateError("INVALID_VALUE", message, { node, key: name, cause });
    });
    if (!(parsed instanceof Promise)) write.value = parsed.value;
    else {
      const check = parsed.then(({ value }) => {
        write.value = value;
      });
      // A later key may be refused at once, and then nobody awaits this check.
      check.catch(() => {});
      this.checks ??= [];
      this.checks.push(check);
    }
  }
}
