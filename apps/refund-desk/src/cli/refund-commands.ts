import type { Command } from "commander";
import { formatCents } from "../money.ts";
import { ORDERS } from "../orders.ts";
import type { RefundDesk } from "../refunds/desk.ts";
import { APPROVAL_LIMIT_CENTS } from "../refunds/graph.ts";
import type { Refund } from "../refunds/state.ts";
import { describeStatus } from "../refunds/status.ts";
import { amount, name, nonBlank } from "./arguments.ts";
import { historyRows } from "./history-rows.ts";
import { printLine, printTable } from "./terminal.ts";
import { withDesk } from "./with-desk.ts";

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
    const refund = await withDesk(program, act);
    const { refundId, cents } = refund.values.request;
    printLine(`Refund ${refundId} for ${formatCents(cents)} is ${describeStatus(refund)}.`);
  }

  onRefund("open", `ask for a refund; over ${formatCents(APPROVAL_LIMIT_CENTS)} it waits for a supervisor`)
    .argument("<order>", `the sample orders are ${orders}`, name)
    .argument("<amount>", "in dollars, such as 250 or 19.99", amount)
    .option("--reason <text>", "the customer's reason", nonBlank)
    .action((refundId: string, orderId: string, cents: number, { reason }: { reason?: string }) =>
      report((desk) => desk.open({ refundId, orderId, cents, reason })),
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
    .option("--waiting", "only those that wait for a supervisor")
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
