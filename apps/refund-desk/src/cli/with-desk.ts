import { SqliteSaver } from "@perdure/checkpoint-sqlite";
import { type Command, Option } from "commander";
import { PaymentClient } from "../payments/client.ts";
import { RefundDesk } from "../refunds/desk.ts";
import { httpUrl, integerBetween, nonBlank } from "./arguments.ts";
import { DEFAULT_PORT } from "./payment-commands.ts";

interface DeskFlags {
  readonly db: string;
  readonly payments: string;
  readonly leaseMs: number;
}

export function addDeskOptions(program: Command): void {
  program
    .addOption(
      new Option("--db <file>", "the SQLite file of refunds")
        .env("REFUND_DESK_DB")
        .default("refunds.db")
        .argParser(nonBlank),
    )
    .addOption(
      new Option("--payments <url>", "the payment service")
        .env("REFUND_DESK_PAYMENTS")
        .default(`http://127.0.0.1:${DEFAULT_PORT}`)
        .argParser(httpUrl),
    )
    .addOption(
      new Option("--lease-ms <ms>", "how long a dead process keeps its refund")
        .env("REFUND_DESK_LEASE_MS")
        .default(10_000)
        .argParser(integerBetween(100, 3_600_000)),
    );
}

/** Opens the desk that the program's options name, for the length of one command. */
export async function withDesk<Result>(
  program: Command,
  use: (desk: RefundDesk) => Promise<Result>,
): Promise<Result> {
  const { db, payments, leaseMs } = program.opts<DeskFlags>();
  const checkpointer = SqliteSaver.fromConnString(db);
  try {
    return await use(new RefundDesk({ checkpointer, leaseMs, payments: new PaymentClient(payments) }));
  } finally {
    await checkpointer.end();
  }
}
