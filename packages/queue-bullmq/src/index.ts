export { BullMQDispatcher } from "./bullmq-dispatcher.ts";
export type { BullMQDispatcherOptions, QueueServer, RateLimit } from "./options.ts";
export { QueueError } from "./queue-error.ts";
