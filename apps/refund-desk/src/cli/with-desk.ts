import { databaseOption, withSaver } from "@perdure/database-option";
import { type Command, Option } from "commander";
import { PaymentClient } from "../payments/client.ts";
import { RefundDesk } from "../refunds/desk.ts";
import { httpUrl, integerBetween } from "./arguments.ts";
import { DEFAULT_PORT } from "./payment-commands.ts";

interface DeskFlags {
  readonly db: string;
  readonly payments: string;
  readonly leaseMs: number;
}

export function addDeskOptions(program: Command): void {
  program
    .addOption(databaseOption().env("REFUND_DESK_DB").default("refunds.db"))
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
  return await withSaver(db, "refund_desk", (checkpointer) =>
    use(new RefundDesk({ checkpointer, leaseMs, payments: new PaymentClient(payments) })),
  );
}
