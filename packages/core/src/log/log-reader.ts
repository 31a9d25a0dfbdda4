import type { Direction, LogRecord, Saver, ThreadHeader } from "@perdure/checkpoint";
import { checkpointPruned, GraphError, logDamaged } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import { patiently } from "../thread/retry-transient.ts";
import { ENCRYPTED, FORMAT_VERSION, isBase, type LogEntry } from "./records.ts";
import { ThreadState } from "./thread-state.ts";

const FIRST_PAGE = 128;
const LONGEST_PAGE = 16_384;

export interface Parsed extends LogRecord {
  readonly record: LogEntry;
  /** Where the long strings that follow the JSON begin. */
  readonly textAt: number;
}

/** Thrown between two pages when the thread was compacted or deleted. The reader starts again. */
export class LogRewritten {}

/** Reads one thread's log as it stood at one header, fetching pages as they are needed. */
export class LogReader {
  readonly header: ThreadHeader;
  /** The last snapshot or fork that the latest replay came through: where its unbroken stretch of the log began. */
  joint: { readonly seq: number; readonly record: LogEntry } | undefined;
  readonly #saver: Saver;
  /** Each in ascending order. */
  #pages: (readonly LogRecord[])[];
  #pageSize = FIRST_PAGE;

  constructor(saver: Saver, header: ThreadHeader, records: readonly LogRecord[]) {
    this.#saver = saver;
    this.header = header;
    this.#pages = [records];
  }

  /** Opens a thread, by default with what its latest state needs; `undefined` if it has no records. */
  static async open(
    saver: Saver,
    threadId: string,
    limit: number = LONGEST_PAGE,
  ): Promise<LogReader | undefined> {
    const page = await patiently(() => saver.read({ threadId, from: "snapshot", limit }));
    return page && page.header.head > 0 ? new LogReader(saver, page.header, page.records) : undefined;
  }

  /** Folds the records that lead to `last` into `state`, from the nearest snapshot and past abandoned branches. */
  async replay(
    last: number,
    state: ThreadState = new ThreadState(this.header.threadId),
  ): Promise<ThreadState> {
    const chain: Parsed[] = [];
    for (let seq = last; seq > 0; ) {
      const parsed = this.#find(seq) ?? (await this.at(seq));
      const { record } = parsed;
      if (record.t === "pruned") throw checkpointPruned(this.header.threadId);
      chain.push(parsed);
      if (record.t === "fork" && !(record.from < seq)) throw this.#damaged(seq, "forks from nowhere");
      seq = record.t === "snapshot" ? 0 : record.t === "fork" ? record.from : seq - 1;
    }
    this.joint = chain.find(({ record }) => record.t === "snapshot" || record.t === "fork");
    for (const parsed of chain.reverse()) this.#fold(state, parsed);
    return state;
  }

  /** Folds in the record after the state's last, unless the branch ends there. Tells whether it did. */
  async advance(state: ThreadState): Promise<boolean> {
    const seq = state.head + 1;
    if (seq > this.header.head) return false;
    const parsed = await this.at(seq, "forward");
    const { record } = parsed;
    if (record.t === "fork" || record.t === "pruned" || isBase(record)) return false;
    this.#fold(state, parsed);
    return true;
  }

  /** Frees the pages after `seq`, which a reader that moves backward has done with. */
  dropAfter(seq: number): void {
    this.#pages = this.#pages.filter(([first]) => first !== undefined && first.seq <= seq);
  }

  /** The record with this number, or the `pruned` record that stands for it. `direction` is where the next will be. */
  async at(from: number, direction: Direction = "backward"): Promise<Parsed> {
    const known = this.#find(from);
    if (known) return known;
    const { threadId, generation } = this.header;
    const page = await patiently(() =>
      this.#saver.read({ threadId, from, direction, limit: this.#pageSize }),
    );
    if (page?.header.generation !== generation) throw new LogRewritten();
    // A page is looked into by number, so it ends where pruning has left a gap.
    const records = page.records.filter(({ seq }, nth) => Math.abs(seq - from) === nth);
    if (records.length === this.#pageSize) this.#pageSize = Math.min(this.#pageSize * 2, LONGEST_PAGE);
    this.#pages.unshift(direction === "forward" ? records : records.reverse());
    const parsed = page.records[0] && this.#parse(page.records[0]);
    if (
      parsed?.seq === from ||
      (parsed?.record.t === "pruned" && parsed.seq < from && from <= parsed.record.last)
    )
      return parsed;
    throw this.#damaged(from, "is missing");
  }

  #find(seq: number): Parsed | undefined {
    for (const page of this.#pages) {
      const record = page[seq - (page[0]?.seq ?? 0)];
      if (record?.seq === seq) return this.#parse(record);
    }
    return undefined;
  }

  #parse({ seq, data }: LogRecord): Parsed {
    const end = data.indexOf("\n");
    let record: LogEntry | null;
    try {
      record = JSON.parse(end < 0 ? data : data.slice(0, end));
    } catch (cause) {
      if (!data.startsWith(ENCRYPTED)) throw this.#damaged(seq, "is not JSON", cause);
      throw new GraphError(
        "LOG_ENCRYPTED",
        `Thread ${quote(this.header.threadId)} is encrypted. Wrap the saver with encryptSaver().`,
      );
    }
    const version = Array.isArray(record) ? record[0] : record?.v;
    if (version === FORMAT_VERSION)
      return { seq, data, record: record as LogEntry, textAt: end < 0 ? data.length : end + 1 };
    if (typeof version !== "number" || version < FORMAT_VERSION)
      throw this.#damaged(seq, "is not one of Perdure's");
    throw new GraphError(
      "LOG_TOO_NEW",
      `Thread ${quote(this.header.threadId)} is stored in log format ${version}, and this release reads ` +
        `formats up to ${FORMAT_VERSION}. Upgrade @perdure/core.`,
    );
  }

  #fold(state: ThreadState, { seq, data, record, textAt }: Parsed): void {
    try {
      state.pool.text = data;
      state.pool.textAt = textAt;
      state.apply(record, seq);
      state.charge(record, data.length);
    } catch (cause) {
      throw this.#damaged(seq, "does not fit the records before it", cause);
    }
  }

  #damaged(seq: number, problem: string, cause?: unknown): GraphError {
    return logDamaged(`Record ${seq} of thread ${quote(this.header.threadId)} ${problem}`, cause);
  }
}

/** Runs a read again for as long as the log is rewritten under it. */
export async function readSteadily<Result>(read: () => Promise<Result>): Promise<Result> {
  for (;;) {
    try {
      return await read();
    } catch (error) {
      if (!(error instanceof LogRewritten)) throw error;
    }
  }
}

/** The thread as it stood at a header, or `null` if its log has been rewritten since. */
export async function stateAt(saver: Saver, header: ThreadHeader): Promise<ThreadState | null> {
  try {
    return await new LogReader(saver, header, []).replay(header.head);
  } catch (error) {
    if (error instanceof LogRewritten) return null;
    throw error;
  }
}
