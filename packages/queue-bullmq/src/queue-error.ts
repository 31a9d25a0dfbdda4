import { PerdureError } from "@perdure/checkpoint";

/** The queue cannot be used. Runs are safe in the saver meanwhile. */
export class QueueError extends PerdureError<"QUEUE_UNAVAILABLE"> {
  override name = "QueueError";

  /** Keeps only the words of the driver's error, whose fields may hold the password. */
  constructor(reason: unknown) {
    const { message, code } = Object(reason) as { message?: string; code?: string };
    super(
      "QUEUE_UNAVAILABLE",
      `BullMQDispatcher cannot use its queue: ${message || code}. Runs stay stored, and go on ` +
        "when the queue is back. Check that the server is up, and its address and password.",
    );
  }
}
