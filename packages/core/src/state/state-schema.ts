import type { StandardSchemaV1 } from "@standard-schema/spec";
import { ANYTHING, BOOLEAN, checkOptions, FUNCTION, isRecord } from "../errors/check-options.ts";
import { GraphError } from "../errors/graph-error.ts";
import { describe, quote } from "../errors/wording.ts";
import { Channel, type ChannelRules, type Reducer, StateDefinition } from "./channel.ts";
import type { OverwriteValue } from "./overwrite.ts";
import { defaultOf, isStandardSchema, SCHEMA } from "./standard-schema.ts";

function schemaRules(schema: StandardSchemaV1): ChannelRules {
  return { valueSchema: schema, updateSchema: schema, initial: defaultOf(schema) };
}

/**
 * A `StateSchema` key whose writes are folded by a reducer. Each write is checked by `inputSchema`, or by the
 * value's own schema if there is none.
 *
 * @example
 * new ReducedValue(z.array(z.string()).default([]), { inputSchema: z.string(), reducer: (all, one) => [...all, one] });
 */
export class ReducedValue<Value, Update = Value, Parsed = Value> extends Channel<
  Value,
  Update | OverwriteValue<Value>
> {
  constructor(
    schema: StandardSchemaV1<unknown, Value>,
    options: {
      readonly reducer: Reducer<NoInfer<Value>, NoInfer<Parsed>>;
      readonly inputSchema?: StandardSchemaV1<Update, Parsed>;
    },
  ) {
    checkOptions("ReducedValue", { schema }, { schema: SCHEMA }, ["schema"]);
    checkOptions(
      "ReducedValue",
      options,
      { reducer: FUNCTION, inputSchema: SCHEMA, jsonSchemaExtra: ANYTHING },
      ["reducer"],
    );
    super({
      ...schemaRules(schema),
      updateSchema: options.inputSchema ?? schema,
      reducer: options.reducer as Reducer<unknown>,
    });
  }
}

/**
 * A `StateSchema` key that is never stored, so it may hold anything, such as a connection. It lasts for one
 * call: after a pause or a crash it is absent, or has its default. With `guard: false`, parallel nodes may
 * all write it, and the last write wins.
 */
export class UntrackedValue<Value = unknown> extends Channel<Value> {
  constructor(schema?: StandardSchemaV1<unknown, Value>, options: { readonly guard?: boolean } = {}) {
    checkOptions("UntrackedValue", { schema, ...options }, { schema: SCHEMA, guard: BOOLEAN });
    super({ ...(schema && schemaRules(schema)), untracked: true, lastWins: options.guard === false });
  }
}

/** Keys, each declared by a Standard Schema, a `ReducedValue` or an `UntrackedValue`. */
export type StateSchemaFields = { readonly [key: string]: StandardSchemaV1 | Channel<unknown, unknown> };

/** The state that fields declare. */
export type InferStateSchemaValue<Fields> = {
  -readonly [Key in keyof Fields]: Fields[Key] extends StandardSchemaV1
    ? StandardSchemaV1.InferOutput<Fields[Key]>
    : Fields[Key] extends Channel<infer Value, unknown>
      ? Value
      : never;
};

/** The update that fields accept. */
export type InferStateSchemaUpdate<Fields> = {
  -readonly [Key in keyof Fields]?: Fields[Key] extends StandardSchemaV1
    ? StandardSchemaV1.InferInput<Fields[Key]>
    : Fields[Key] extends Channel<unknown, infer Update>
      ? Update
      : never;
};

/**
 * A state definition whose keys are checked at run time, on input and on every update.
 *
 * @example
 * const State = new StateSchema({ topic: z.string(), tries: z.number().default(0), messages: MessagesValue });
 */
export class StateSchema<Fields extends StateSchemaFields> extends StateDefinition<
  InferStateSchemaValue<Fields>,
  InferStateSchemaUpdate<Fields>
> {
  /** Spread these into another `StateSchema` to extend this one. */
  readonly fields: Fields;

  constructor(fields: Fields) {
    if (!isRecord(fields) || isStandardSchema(fields)) {
      throw new GraphError(
        "INVALID_GRAPH",
        `StateSchema takes an object with a schema for each key, not ${describe(fields)}. For a Zod object, pass its .shape.`,
      );
    }
    super(new Map(Object.entries(fields).map(([key, field]) => [key, rulesOf(key, field)])));
    this.fields = fields;
  }
}

function rulesOf(key: string, field: unknown): ChannelRules {
  if (field instanceof Channel) return field.rules;
  if (isStandardSchema(field)) return schemaRules(field);
  throw new GraphError(
    "INVALID_GRAPH",
    `The state key ${quote(key)} is declared as ${describe(field)}. Give it a Standard Schema, a ReducedValue ` +
      "or an UntrackedValue.",
    { key },
  );
}
