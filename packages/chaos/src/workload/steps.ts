import { setTimeout } from "node:timers/promises";
import { getConfig } from "@perdure/core";
import { transactionalTask } from "@perdure/durable";
import { task } from "@perdure/functional";
import type { Table } from "../backends/storages.ts";
import type { Dice } from "../dice.ts";
import type { Ledger } from "../ledger/ledger.ts";

/** A run's context. */
export interface Tenure {
  readonly lease: string;
}

/** Finds the marks in any text, such as a record of the log, with no knowledge of its format. */
export const MARKS: RegExp = /<<[\w.-]+>>/g;

type Step = (run: string, step: string) => Promise<string>;

/** The ways of doing one step. Each notes that it has begun, and gives its mark. */
export interface Steps {
  readonly inNode: Step;
  readonly inTask: Step;
  readonly undoable: Step;
  /** Absent where the saver has no transactions. */
  readonly inTransaction: Step | undefined;
}

export function buildSteps(ledger: Ledger, dice: Dice, table: Table | undefined): Steps {
  let count = 0;
  function begin(run: string, step: string): string {
    const { context, idempotencyKey: key } = getConfig();
    const mark = `<<${ledger.name}.${count++}>>`;
    ledger.note("step", { run, step, mark, lease: (context as Tenure).lease, key });
    return mark;
  }
  // It ignores its abort signal, as careless code does, which leaves the fence as the only guard.
  const work: Step = (run, step) => setTimeout(dice.below(40), begin(run, step));
  return {
    inNode: work,
    inTask: task("work", work),
    undoable: task(
      {
        name: "book",
        async undo({ args: [run, step], idempotencyKey: key }) {
          await setTimeout(dice.below(40));
          ledger.note("undone", { run, step, key });
        },
      },
      work,
    ),
    inTransaction:
      table &&
      transactionalTask("write", (connection: unknown, run: string, step: string) =>
        table.insert(connection, begin(run, step)),
      ),
  };
}
