import type { Saver } from "@perdure/checkpoint";
import type { Consumer, Dispatcher, DispatchJob } from "./dispatcher.ts";

const CHANNEL = "perdure/due";

/** Beyond this, threads wait in the saver, where a later sweep finds them. */
const MOST_WAITING = 20_000;

/** The default dispatcher. Work stays in this process while its worker has room, and is else announced through the saver. */
export class InProcessDispatcher implements Dispatcher {
  readonly #saver: Saver;
  readonly #waiting = new Set<string>();
  /** These go first. */
  readonly #abandoned = new Set<string>();
  #consumer: Consumer | undefined;
  #running = 0;

  constructor(saver: Saver) {
    this.#saver = saver;
  }

  async dispatch({ threadId, graph, swept, abandoned }: DispatchJob): Promise<void> {
    const takenAtOnce = this.#hasRoom && this.#knows(graph);
    if (this.#knows(graph)) this.#add(threadId, abandoned ? this.#abandoned : this.#waiting);
    if (!takenAtOnce && !swept) await this.#saver.publish(CHANNEL, JSON.stringify([threadId, graph]));
  }

  async consume(consumer: Consumer): Promise<() => Promise<void>> {
    const unsubscribe = await this.#saver.subscribe(CHANNEL, (message) => {
      const [threadId, graph]: [string, string | null] = JSON.parse(message);
      if (this.#hasRoom && this.#knows(graph)) this.#add(threadId, this.#waiting);
    });
    this.#consumer = consumer;
    return () => {
      this.#consumer = undefined;
      this.#waiting.clear();
      this.#abandoned.clear();
      return unsubscribe();
    };
  }

  /** The saver is the user's, and there is nothing else. */
  async close(): Promise<void> {}

  get #hasRoom(): boolean {
    return this.#running < (this.#consumer?.concurrency ?? 0);
  }

  #knows(graph: string | null): boolean {
    return this.#consumer !== undefined && (graph === null || this.#consumer.graphs.includes(graph));
  }

  #add(threadId: string, line: Set<string>): void {
    if (line.size < MOST_WAITING) line.add(threadId);
    this.#fill();
  }

  #fill(): void {
    for (const line of [this.#abandoned, this.#waiting]) {
      for (const threadId of line) {
        if (!this.#hasRoom) return;
        line.delete(threadId);
        this.#running++;
        void this.#consumer?.handle(threadId).then(() => {
          this.#running--;
          this.#fill();
        });
      }
    }
  }
}
