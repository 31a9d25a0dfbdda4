import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DeskProcess, type Finished } from "./desk-process.ts";
import { Ledger } from "./payments/ledger.ts";
import { type Delivery, type PaymentService, startPaymentService } from "./payments/service.ts";

const LEASE_MS = 1_000;

/**
 * A temporary folder and a payment service, in which each command runs as a process of its own. Hosting the
 * service is what lets a fault strike at an exact moment, with the desk knowing nothing of it.
 */
export class Sandbox {
  readonly folder = mkdtempSync(join(tmpdir(), "refund-desk-"));
  readonly ledger = new Ledger(join(this.folder, "ledger.jsonl"));
  readonly #commands: DeskProcess[] = [];
  readonly #workers: DeskProcess[] = [];
  readonly #faults: (() => Promise<Delivery>)[] = [];
  #service: PaymentService | undefined;

  static async start(): Promise<Sandbox> {
    const sandbox = new Sandbox();
    const onRecorded = (): Promise<Delivery> | Delivery => sandbox.#faults.shift()?.() ?? "reply";
    sandbox.#service = await startPaymentService({ ledger: sandbox.ledger, port: 0, onRecorded });
    return sandbox;
  }

  get paymentsUrl(): string {
    return this.#service?.url ?? "";
  }

  async run(...args: string[]): Promise<Finished> {
    return await this.#spawn(args, this.#commands).finished;
  }

  /** Resolves once the worker takes refunds. */
  async startWorker(...args: string[]): Promise<DeskProcess> {
    const worker = this.#spawn(["worker", ...args], this.#workers);
    await worker.line(/^Working/);
    return worker;
  }

  /** Once the next request is in the ledger, and before any reply, the running commands get SIGKILL. Workers do not. */
  killAtNextPayment(): void {
    this.atNextPayment("hang up", () => killAll(this.#commands));
  }

  /** Once the next request is in the ledger, the service hangs up. */
  loseNextReply(): void {
    this.atNextPayment("hang up", () => {});
  }

  /** Once the next request is in the ledger, the service waits for `act`. */
  atNextPayment(delivery: Delivery, act: () => unknown): void {
    this.#faults.push(async () => {
      await act();
      return delivery;
    });
  }

  async close(): Promise<void> {
    await killAll([...this.#commands, ...this.#workers]);
    await this.#service?.close();
    rmSync(this.folder, { recursive: true, force: true });
  }

  #spawn(args: readonly string[], group: DeskProcess[]): DeskProcess {
    const started = new DeskProcess(args, this.folder, {
      REFUND_DESK_DB: "refunds.db",
      REFUND_DESK_LEDGER: "ledger.jsonl",
      REFUND_DESK_PAYMENTS: this.paymentsUrl,
      REFUND_DESK_LEASE_MS: String(LEASE_MS),
    });
    group.push(started);
    return started;
  }
}

async function killAll(processes: readonly DeskProcess[]): Promise<void> {
  await Promise.all(processes.map((each) => each.kill("SIGKILL")));
}
