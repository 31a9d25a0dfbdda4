import type { EventType, RunEvent, RunObserver } from "../engine/run-events.ts";
import { Stopper } from "../engine/stopper.ts";
import { abortError, GraphError } from "../errors/graph-error.ts";
import type { ChunkFormat } from "./chunks.ts";
import { toErrorEvent } from "./server-sent-events.ts";

/** A run starts no further step while this many chunks are unread. */
const BUFFER = 64;
const DEFAULT_IDLE_MS = 30_000;

const END: IteratorReturnResult<undefined> = { done: true, value: undefined };

/** Stands between a run and the reader of its stream. */
export class ChunkQueue implements RunObserver {
  readonly wants: ReadonlySet<EventType>;
  readonly subgraphs: boolean;
  readonly stopper: Stopper = new Stopper();
  satisfied = false;
  readonly #format: ChunkFormat;
  readonly #idleMs: number;
  #chunks: unknown[] = [];
  #taken = 0;
  #reads = 0;
  readonly #readers: (() => void)[] = [];
  readonly #writers = new Set<() => void>();
  #onStart: (() => void) | undefined;
  #running: Promise<void> | undefined;
  #ended = false;
  #left = false;
  #failure: { readonly error: unknown } | undefined;

  constructor(format: ChunkFormat, idleMs: number = DEFAULT_IDLE_MS) {
    this.#format = format;
    this.wants = format.wants;
    this.subgraphs = format.subgraphs;
    this.#idleMs = idleMs;
  }

  /** Starts the run. Resolves once it is accepted, and rejects if it is refused. */
  open(run: () => Promise<unknown>): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#onStart = resolve;
      const end = (): void => {
        resolve();
        this.#ended = true;
        this.#wakeReaders();
      };
      this.#running = run().then(end, (error: unknown) => {
        if (!this.#left) this.#failure ??= { error };
        reject(error);
        end();
      });
    });
  }

  notify(event: RunEvent, namespace: string[]): void {
    if (event.type === "start") this.#onStart?.();
    if (this.#left) return;
    try {
      this.#format.write(event, namespace, this.#chunks);
    } catch (error) {
      this.#failure = { error };
      this.#stop(error);
    }
    this.#wakeReaders();
  }

  whenReady(stopper: Stopper): Promise<void> | undefined {
    return this.#unread < BUFFER ? undefined : this.#waitForReader(stopper);
  }

  async next(): Promise<IteratorResult<unknown, undefined>> {
    while (this.#unread === 0 && !this.#ended && !this.#left)
      await new Promise<void>((resolve) => this.#readers.push(resolve));
    if (this.#unread > 0) return { done: false, value: this.#take() };
    const failure = this.#failure;
    this.#failure = undefined;
    if (failure && this.#format.encoded) return { done: false, value: toErrorEvent(failure.error) };
    if (failure) throw failure.error;
    return END;
  }

  /** Stops the run, and resolves once it has let its thread go. */
  async leave(): Promise<IteratorReturnResult<undefined>> {
    this.satisfied = !this.stopper.stopped;
    if (!this.#ended) this.#stop(abortError("The reader left the stream."));
    await this.#running;
    this.#failure = undefined;
    this.#taken = this.#chunks.length;
    return END;
  }

  get #unread(): number {
    return this.#chunks.length - this.#taken;
  }

  #take(): unknown {
    const chunk = this.#chunks[this.#taken];
    this.#chunks[this.#taken++] = undefined;
    this.#reads++;
    if (this.#taken >= BUFFER && this.#taken >= this.#unread)
      [this.#chunks, this.#taken] = [this.#chunks.slice(this.#taken), 0];
    // At half, so that the two sides take turns by the batch and not by the chunk.
    if (this.#unread === BUFFER / 2) for (const wake of this.#writers) wake();
    return chunk;
  }

  async #waitForReader(stopper: Stopper): Promise<void> {
    while (this.#unread >= BUFFER && !stopper.stopped) {
      const reads = this.#reads;
      await stopper.wait(this.#idleMs, this.#writers);
      if (this.#reads !== reads || stopper.stopped) continue;
      const error = new GraphError(
        "STREAM_IDLE",
        `The stream was not read for ${this.#idleMs} ms, so its run stopped between two steps. Continue it with ` +
          "invoke(null), and read sooner or raise streamIdleTimeout.",
      );
      this.#failure = { error };
      this.#stop(error);
    }
  }

  #stop(reason: unknown): void {
    this.#left = true;
    this.#taken = this.#chunks.length;
    this.stopper.stop(reason);
    this.#wakeReaders();
  }

  #wakeReaders(): void {
    for (let wake = this.#readers.shift(); wake; wake = this.#readers.shift()) wake();
  }
}
