import { randomUUID } from "node:crypto";
import { Command, isPerdureError, type Saver } from "@perdure/core";
import { DeskError } from "../desk-error.ts";
import type { PaymentClient } from "../payments/client.ts";
import { refundGraph } from "./graph.ts";
import type { Decision, Refund, RefundRequest } from "./state.ts";
import { describeStatus } from "./status.ts";

const GRAPH_NAME = "refund";

export interface DeskOptions {
  readonly checkpointer: Saver;
  readonly payments: PaymentClient;
  /** How long after this process dies another may continue its refund. */
  readonly leaseMs: number;
}

/** What can be done with refunds. Each is one thread of the graph, and there is no other storage. */
export class RefundDesk {
  readonly #options: DeskOptions;
  readonly #graph: ReturnType<typeof refundGraph.compile>;

  constructor(options: DeskOptions) {
    const { checkpointer, leaseMs } = options;
    this.#options = options;
    this.#graph = refundGraph.compile({ name: GRAPH_NAME, checkpointer, leaseMs });
  }

  /** Runs a new refund until it is paid, is declined or needs a supervisor. */
  async open(request: RefundRequest): Promise<Refund> {
    const { refundId } = request;
    const { checkpointer, leaseMs } = this.#options;
    // New input would replace a refund that waits for approval. A lease on a name of its own keeps two
    // processes from both finding the id unused.
    const lock = { threadId: `opening-${refundId}`, token: randomUUID() };
    const { claimed } = await checkpointer.claim({ ...lock, leaseMs });
    try {
      if (!claimed || (await this.#graph.getState(this.#config(refundId))).status !== "new") {
        throw new DeskError(
          "REFUND_EXISTS",
          `Refund ${refundId} has been opened already. See it with "history", or give the new one another id.`,
        );
      }
      await this.#graph.invoke({ request }, this.#config(refundId));
    } finally {
      await checkpointer.release({ ...lock, mailSeen: 0 });
    }
    return await this.get(refundId);
  }

  /** Answers for a supervisor, and runs the refund to its end. Of two answers at once, one is refused. */
  async decide(refundId: string, decision: Decision, supervisor: string): Promise<Refund> {
    const [question] = (await this.get(refundId)).interrupts;
    if (question === undefined) throw await this.#notWaiting(refundId);
    const answer = new Command({ resume: { [question.id]: decision }, answeredBy: supervisor });
    try {
      await this.#graph.invoke(answer, this.#config(refundId));
    } catch (error) {
      throw isPerdureError(error, "NOTHING_TO_RESUME") ? await this.#notWaiting(refundId) : error;
    }
    return await this.get(refundId);
  }

  /** Takes up a refund that failed or lost its process, from its last committed step. Leaves any other as it is. */
  async continue(refundId: string): Promise<Refund> {
    const { status } = await this.get(refundId);
    if (status !== "paused" && status !== "done") await this.#graph.invoke(null, this.#config(refundId));
    return await this.get(refundId);
  }

  async get(refundId: string): Promise<Refund> {
    const refund = await this.#graph.getState(this.#config(refundId));
    if (refund.status !== "new") return refund;
    throw new DeskError("UNKNOWN_REFUND", `There is no refund ${refundId}. See them all with "list".`);
  }

  /** A refund's checkpoints, oldest first. */
  async history(refundId: string): Promise<Refund[]> {
    await this.get(refundId);
    const checkpoints: Refund[] = [];
    for await (const each of this.#graph.getStateHistory(this.#config(refundId))) checkpoints.push(each);
    return checkpoints.reverse();
  }

  /** All refunds, or those whose threads have this status, oldest first. */
  async *list(status?: Refund["status"]): AsyncGenerator<Refund> {
    let cursor: string | undefined;
    do {
      const page = await this.#options.checkpointer.list({ graph: GRAPH_NAME, status, cursor, limit: 100 });
      for (const { threadId } of page.threads) {
        yield await this.#graph.getState({ configurable: { thread_id: threadId } });
      }
      cursor = page.cursor;
    } while (cursor !== undefined);
  }

  #config(refundId: string) {
    return {
      configurable: { thread_id: `refund-${refundId}` },
      context: { payments: this.#options.payments },
    };
  }

  async #notWaiting(refundId: string): Promise<DeskError> {
    const status = describeStatus(await this.get(refundId));
    return new DeskError(
      "NOT_WAITING",
      `Refund ${refundId} is not waiting for a supervisor, so your answer was not used. It is ${status}.`,
    );
  }
}
