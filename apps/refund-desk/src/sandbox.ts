import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { Ledger } from "./payments/ledger.ts";
import { type Delivery, type PaymentService, startPaymentService } from "./payments/service.ts";

const MAIN = fileURLToPath(new URL("../dist/main.js", import.meta.url));
const LEASE_MS = 1_000;

/** How a command ended. */
export interface Finished {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
  readonly stdout: string;
  readonly stderr: string;
}

/**
 * A temporary folder and a payment service, in which each command runs as a process of its own. Hosting the
 * service is what lets a fault strike at an exact moment, with the desk knowing nothing of it.
 */
export class Sandbox {
  readonly folder = mkdtempSync(join(tmpdir(), "refund-desk-"));
  readonly ledger = new Ledger(join(this.folder, "ledger.jsonl"));
  readonly #running = new Map<ChildProcess, Promise<unknown>>();
  readonly #faults: (() => Promise<void> | void)[] = [];
  #service: PaymentService | undefined;

  static async start(): Promise<Sandbox> {
    const sandbox = new Sandbox();
    const onRecorded = (): Promise<Delivery> => sandbox.#strike();
    sandbox.#service = await startPaymentService({ ledger: sandbox.ledger, port: 0, onRecorded });
    return sandbox;
  }

  get paymentsUrl(): string {
    return this.#service?.url ?? "";
  }

  async run(...args: string[]): Promise<Finished> {
    const env = {
      ...process.env,
      REFUND_DESK_DB: "refunds.db",
      REFUND_DESK_LEDGER: "ledger.jsonl",
      REFUND_DESK_PAYMENTS: this.paymentsUrl,
      REFUND_DESK_LEASE_MS: String(LEASE_MS),
    };
    const child = spawn(process.execPath, [MAIN, ...args], { cwd: this.folder, env });
    const closed = once(child, "close");
    this.#running.set(child, closed);
    const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), closed]);
    this.#running.delete(child);
    return { code: child.exitCode, signal: child.signalCode, stdout, stderr };
  }

  /** Once the next request is in the ledger, and before any reply, the running commands get SIGKILL. */
  killAtNextPayment(): void {
    this.#faults.push(() => this.#killAll());
  }

  /** Once the next request is in the ledger, the service hangs up. */
  loseNextReply(): void {
    this.#faults.push(() => {});
  }

  async close(): Promise<void> {
    await this.#killAll();
    await this.#service?.close();
    rmSync(this.folder, { recursive: true, force: true });
  }

  async #strike(): Promise<Delivery> {
    const fault = this.#faults.shift();
    await fault?.();
    return fault ? "hang up" : "reply";
  }

  async #killAll(): Promise<void> {
    for (const child of this.#running.keys()) child.kill("SIGKILL");
    await Promise.all(this.#running.values());
  }
}
