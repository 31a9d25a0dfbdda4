/** A hint that a thread may need a worker. The saver is the only truth, so losing or doubling one does no harm. */
export interface DispatchJob {
  readonly threadId: string;
  /** The name of the graph that the work is for. `null` if that is not known, and any worker may look. */
  readonly graph: string | null;
  /** As given to `start()`: lower goes first, and none goes before any. */
  readonly priority?: number | undefined;
  /** A worker's sweep found it due. Every worker sweeps, so it may well have been dispatched already. */
  readonly swept?: boolean | undefined;
  /** The sweep found its lease lapsed. It should go ahead of any backlog, or a takeover would have no bound. */
  readonly abandoned?: boolean | undefined;
}

/** A worker, as its dispatcher sees it. */
export interface Consumer {
  /** The graphs that it knows. It also takes jobs whose graph is `null`. */
  readonly graphs: readonly string[];
  /** The most calls of `handle` that may be under way. */
  readonly concurrency: number;
  /** Does what the thread needs. Never rejects. May take as long as a run does. */
  handle(threadId: string): Promise<void>;
  /** Hears of the dispatcher's own troubles. */
  onError(error: unknown): void;
}

/** Brings threads that have work to workers that have room. */
export interface Dispatcher {
  /** May reject or be slow: no run depends on it, as a sweep finds the thread later. */
  dispatch(job: DispatchJob): Promise<void>;
  /**
   * Resolves once jobs reach the consumer, with the function that ends that. The function takes no further job
   * from when it is called, and need not wait for calls of `handle`.
   */
  consume(consumer: Consumer): Promise<() => Promise<void>>;
  /** Lets go of the connections that it opened. A later call of the other two opens them again. */
  close(): Promise<void>;
}
