import type { Command } from "commander";
import { formatCents } from "../money.ts";
import { ORDERS } from "../orders.ts";
import type { RefundDesk } from "../refunds/desk.ts";
import { APPROVAL_LIMIT_CENTS, ESCALATE_AFTER_MS } from "../refunds/graph.ts";
import type { Refund } from "../refunds/state.ts";
import { describeRefund, describeStatus } from "../refunds/status.ts";
import { amount, integerBetween, name, nonBlank } from "./arguments.ts";
import { historyRows } from "./history-rows.ts";
import { printLine, printTable } from "./terminal.ts";
import { withDesk } from "./with-desk.ts";

const YEAR_SECONDS = 365 * 24 * 3600;

interface OpenFlags {
  readonly reason?: string;
  readonly escalateAfter: number;
}

export function addRefundCommands(program: Command): void {
  const orders = ORDERS.map((order) => `${order.id} (${formatCents(order.paidCents)})`).join(", ");

  const onRefund = (command: string, description: string): Command =>
    program
      .command(command)
      .description(description)
      .argument("<refund>", "the refund's id, such as R-1", name);

  const asSupervisor = (command: string, description: string): Command =>
    onRefund(command, description).requiredOption("--by <supervisor>", "who decides", name);

  async function report(act: (desk: RefundDesk) => Promise<Refund>): Promise<void> {
    printLine(describeRefund(await withDesk(program, act)));
  }

  onRefund("open", `ask for a refund; over ${formatCents(APPROVAL_LIMIT_CENTS)} it waits for a supervisor`)
    .argument("<order>", `the sample orders are ${orders}`, name)
    .argument("<amount>", "in dollars, such as 250 or 19.99", amount)
    .option("--reason <text>", "the customer's reason", nonBlank)
    .option(
      "--escalate-after <seconds>",
      "how long a supervisor has before it goes to a manager",
      integerBetween(1, YEAR_SECONDS),
      ESCALATE_AFTER_MS / 1000,
    )
    .action((refundId: string, orderId: string, cents: number, { reason, escalateAfter }: OpenFlags) =>
      report((desk) => desk.open({ refundId, orderId, cents, reason }, escalateAfter * 1000)),
    );

  asSupervisor("approve", "approve a waiting refund, and pay it").action(
    (refundId: string, { by }: { by: string }) =>
      report((desk) => desk.decide(refundId, { approved: true }, by)),
  );

  asSupervisor("reject", "decline a waiting refund")
    .requiredOption("--reason <text>", "why it is declined", nonBlank)
    .action((refundId: string, { by, reason }: { by: string; reason: string }) =>
      report((desk) => desk.decide(refundId, { approved: false, reason }, by)),
    );

  onRefund("continue", "finish a refund that failed, or whose process died (once its lease lapses)").action(
    (refundId: string) => report((desk) => desk.continue(refundId)),
  );

  onRefund("history", "show each step of a refund").action(async (refundId: string) => {
    printTable(historyRows(await withDesk(program, (desk) => desk.history(refundId))));
  });

  program
    .command("list")
    .description("show the refunds, oldest first")
    .option("--waiting", "only those that wait for a supervisor or a manager")
    .action(({ waiting }: { waiting?: true }) =>
      withDesk(program, async (desk) => {
        const rows: string[][] = [];
        for await (const refund of desk.list(waiting && "paused")) {
          const { refundId, orderId, cents } = refund.values.request;
          rows.push([refundId, orderId, formatCents(cents), describeStatus(refund)]);
        }
        if (rows.length === 0) printLine(waiting ? "No refund is waiting." : "No refunds yet.");
        else printTable([["REFUND", "ORDER", "AMOUNT", "STATUS"], ...rows]);
      }),
    );
}
