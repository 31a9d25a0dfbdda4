import { type Command, Option } from "commander";
import { formatCents } from "../money.ts";
import { Ledger, type LedgerEntry, movedMoney } from "../payments/ledger.ts";
import { startPaymentService } from "../payments/service.ts";
import { integerBetween, nonBlank } from "./arguments.ts";
import { printLine, printTable } from "./terminal.ts";

export const DEFAULT_PORT = 4780;

export function addPaymentCommands(program: Command): void {
  const ledgerOption = new Option("--ledger <file>", "the payment service's own books")
    .env("REFUND_DESK_LEDGER")
    .default("ledger.jsonl")
    .argParser(nonBlank);

  program
    .command("serve-payments")
    .description("run the sample payment service on 127.0.0.1")
    .addOption(ledgerOption)
    .option("--port <port>", "0 takes any free port", integerBetween(0, 65_535), DEFAULT_PORT)
    .action(async (flags: { ledger: string; port: number }) => {
      const ledger = new Ledger(flags.ledger);
      ledger.setUp();
      const { url } = await startPaymentService({
        ledger,
        port: flags.port,
        onRecorded(entry) {
          printTable([toRow(entry)]);
          return "reply";
        },
      });
      printLine(`Taking payments at ${url} until Ctrl-C.`);
    });

  program
    .command("ledger")
    .description("show what the payment service was asked, and what it paid")
    .addOption(ledgerOption)
    .action((flags: { ledger: string }) => {
      const entries = new Ledger(flags.ledger).entries();
      const payments = entries.filter(movedMoney);
      const total = formatCents(payments.reduce((sum, { cents }) => sum + cents, 0));
      if (entries.length > 0) printTable([["KEY", "ORDER", "AMOUNT", "RESULT"], ...entries.map(toRow)]);
      printLine(`${count(entries, "request")}, ${count(payments, "payment")}, ${total} paid out.`);
    });
}

function toRow(entry: LedgerEntry): string[] {
  return [entry.key, entry.orderId, formatCents(entry.cents), describeResult(entry)];
}

function describeResult(entry: LedgerEntry): string {
  if (entry.kind === "conflict") return "refused: the key was for another payment";
  if (entry.receipt.status === "refused") return `refused: ${entry.receipt.reason}`;
  const { transactionId } = entry.receipt;
  return entry.kind === "first" ? `paid as ${transactionId}` : `repeat of ${transactionId}, nothing paid`;
}

function count({ length }: readonly unknown[], noun: string): string {
  return `${length} ${noun}${length === 1 ? "" : "s"}`;
}
