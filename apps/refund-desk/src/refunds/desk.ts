import { randomUUID } from "node:crypto";
import { Command, isPerdureError, type Saver } from "@perdure/core";
import { createRuntime, type DurableRuntime, type HookEvent } from "@perdure/durable";
import { DeskError } from "../desk-error.ts";
import type { PaymentClient } from "../payments/client.ts";
import { refundGraph } from "./graph.ts";
import type { Decision, Refund, RefundRequest } from "./state.ts";
import { describeStatus, isOverdue } from "./status.ts";

const GRAPH_NAME = "refund";

/** Why an answer finds its question gone: somebody else has answered it, or its time is up. */
const TOO_LATE = ["NOTHING_TO_RESUME", "UNKNOWN_INTERRUPT", "INTERRUPT_EXPIRED"];

/** Who hears from a worker. */
export interface Listener {
  /** A refund that the worker has run has come to wait for someone, or has ended. It may be told more than once. */
  announce(refund: Refund): void;
  onError(error: unknown): void;
}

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
  async open(request: RefundRequest, escalateAfterMs: number): Promise<Refund> {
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
      await this.#graph.invoke({ request, escalateAfterMs }, this.#config(refundId));
    } finally {
      await checkpointer.release({ ...lock, mailSeen: 0 });
    }
    return await this.get(refundId);
  }

  /** Answers for whoever is asked, and runs the refund to its end. Of two answers at once, one is refused. */
  async decide(refundId: string, decision: Decision, by: string): Promise<Refund> {
    if (await this.#answer(refundId, decision, by)) return await this.get(refundId);
    // The refund may be on its way to a manager, with no worker to take it there.
    const { next } = await this.get(refundId);
    if (next.includes("askSupervisor") || next.includes("askManager")) {
      await this.#graph.invoke(null, this.#config(refundId));
      if (await this.#answer(refundId, decision, by)) return await this.get(refundId);
    }
    throw await this.#notWaiting(refundId);
  }

  /** Takes up a refund that failed, lost its process or is overdue, from its last committed step. Leaves any other as it is. */
  async continue(refundId: string): Promise<Refund> {
    const refund = await this.get(refundId);
    if (isOverdue(refund) || (refund.status !== "paused" && refund.status !== "done"))
      await this.#graph.invoke(null, this.#config(refundId));
    return await this.get(refundId);
  }

  /** Has this process finish the refunds of dead ones and escalate those that are overdue, until it is stopped. */
  async startWorker({ announce, onError }: Listener): Promise<Pick<DurableRuntime, "stop">> {
    const { checkpointer, payments, leaseMs } = this.#options;
    const tell = async ({ threadId }: HookEvent): Promise<void> =>
      announce(await this.#graph.getState({ configurable: { thread_id: threadId } }));
    const runtime = createRuntime({
      graphs: { refund: this.#graph },
      checkpointer,
      // A command's context is never stored, so the worker brings its own.
      context: { payments },
      leaseMs,
      hooks: { onPause: tell, onFinish: tell, onFailure: tell },
      onError,
    });
    await runtime.work();
    return runtime;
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

  /** Tells whether the answer was used. It goes by id, so it reaches no other question than the one that was read. */
  async #answer(refundId: string, decision: Decision, answeredBy: string): Promise<boolean> {
    const [question] = (await this.get(refundId)).interrupts;
    if (question === undefined) return false;
    try {
      await this.#graph.invoke(
        new Command({ resume: { [question.id]: decision }, answeredBy }),
        this.#config(refundId),
      );
      return true;
    } catch (error) {
      if (isPerdureError(error) && TOO_LATE.includes(error.code)) return false;
      throw error;
    }
  }

  async #notWaiting(refundId: string): Promise<DeskError> {
    const status = describeStatus(await this.get(refundId));
    return new DeskError(
      "NOT_WAITING",
      `Refund ${refundId} is not waiting for a decision, so your answer was not used. It is ${status}.`,
    );
  }
}
