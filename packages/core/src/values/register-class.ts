import { checkOptions, FUNCTION, TEXT } from "../errors/check-options.ts";
import { GraphError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import { classKind } from "./built-in-kinds.ts";
import { addKinds } from "./value-kinds.ts";

/** How the instances of a class are stored. */
export interface ClassCodec<Instance, Stored> {
  /** Written to the log, so it must stay the same when the class is renamed or minified. */
  readonly name: string;
  /** Gives all that the instance holds, as any storable value. Equal instances must give equal values. */
  readonly encode: (instance: Instance) => Stored;
  readonly decode: (stored: Stored) => Instance;
}

export const CLASS_TAG = "class:";

const registered = new Map<string, unknown>();

/**
 * Lets instances of a class be kept in state. Call it in every process that reads or runs the threads.
 *
 * @example
 * registerClass(Money, { name: "Money", encode: (money) => money.cents, decode: (cents) => new Money(cents) });
 */
export function registerClass<Instance extends object, Stored>(
  type: { readonly prototype: Instance },
  codec: ClassCodec<Instance, Stored>,
): void {
  const rules = { name: TEXT, encode: FUNCTION, decode: FUNCTION };
  checkOptions("registerClass()", codec, rules, Object.keys(rules));
  if ((registered.get(codec.name) ?? type) !== type) {
    throw new GraphError(
      "INVALID_OPTION",
      `Another class is registered as ${quote(codec.name)}. Give each class a name of its own.`,
    );
  }
  registered.set(codec.name, type);
  const named = { name: CLASS_TAG + codec.name, prototype: type.prototype };
  addKinds([
    classKind(
      named,
      (instance) => [codec.encode(instance)],
      ([stored]) => codec.decode(stored as Stored),
    ),
  ]);
}
