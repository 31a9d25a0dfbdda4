import {
  BudgetExceededError,
  DeadlineExceededError,
  GraphError,
  GraphRecursionError,
  InvalidUpdateError,
  NodeTimeoutError,
} from "../errors/graph-error.ts";
import { Overwrite } from "../state/overwrite.ts";
import { type ClassKind, classKind, errorKind } from "../values/built-in-kinds.ts";
import { Command } from "./command.ts";
import { Relayed } from "./relayed.ts";
import { Send } from "./send.ts";

/** Perdure's own classes, which tasks return and throw and caches hold. Their tags are spelt out, to survive minifying. */
export function ownKinds(): ClassKind[] {
  const errors = {
    GraphError,
    InvalidUpdateError,
    GraphRecursionError,
    NodeTimeoutError,
    BudgetExceededError,
    DeadlineExceededError,
  };
  const fieldsOf = ([name, { prototype }]: [string, { prototype: object }]): ClassKind =>
    classKind(
      { name, prototype },
      (value) => [{ ...value }],
      ([fields]) => Object.assign(Object.create(prototype), fields),
    );
  return [
    ...Object.entries({ Command, Send, Overwrite, Relayed }).map(fieldsOf),
    ...Object.entries(errors).map(([name, { prototype }]) => errorKind({ name, prototype })),
  ];
}
