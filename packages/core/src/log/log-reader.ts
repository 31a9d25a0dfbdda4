import type { LogPage, LogRecord, Saver, ThreadHeader } from "@perdure/checkpoint";
import { GraphError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import { FORMAT_VERSION, type LogEntry } from "./records.ts";
import { ThreadState } from "./thread-state.ts";

const FIRST_PAGE = 128;
const LONGEST_PAGE = 16_384;

/** Thrown between two pages when the thread was compacted or deleted. The reader starts again. */
export class LogRewritten {}

/** Reads one thread's log as it stood at one header, fetching pages as they are needed. */
export class LogReader {
  readonly header: ThreadHeader;
  private readonly saver: Saver;
  private records = new Map<number, string>();
  private pageSize = FIRST_PAGE;

  constructor(saver: Saver, header: ThreadHeader, records: readonly LogRecord[]) {
    this.saver = saver;
    this.header = header;
    this.keep(records);
  }

  /** Opens a thread, by default with what its latest state needs; `undefined` if it has no records. */
  static async open(
    saver: Saver,
    threadId: string,
    limit: number = LONGEST_PAGE,
  ): Promise<LogReader | undefined> {
    const page = await saver.read({ threadId, from: "snapshot", limit });
    return page && page.header.head > 0 ? new LogReader(saver, page.header, page.records) : undefined;
  }

  /** Folds the records that lead to `last` into `state`, from the nearest snapshot. */
  async replay(last: number, state: ThreadState = new ThreadState()): Promise<ThreadState> {
    const chain: LogEntry[] = [];
    let seq = last;
    for (; seq > 0; seq--) {
      const record = this.parse(this.records.get(seq) ?? (await this.fetch(seq, "backward")), seq);
      chain.push(record);
      if (record.t === "snapshot") break;
    }
    for (seq = Math.max(seq, 1); seq <= last; seq++) this.fold(state, chain.pop() as LogEntry, seq);
    return state;
  }

  /** Folds in the record after the state's last. */
  async advance(state: ThreadState): Promise<void> {
    const seq = state.head + 1;
    this.fold(state, this.parse(this.records.get(seq) ?? (await this.fetch(seq, "forward")), seq), seq);
  }

  /** Frees the records after `seq`, which a reader that moves backward has done with. */
  dropAfter(seq: number): void {
    this.records = new Map([...this.records].filter(([kept]) => kept <= seq));
  }

  private keep(records: readonly LogRecord[]): void {
    for (const { seq, data } of records) this.records.set(seq, data);
  }

  private async fetch(from: number, direction: "forward" | "backward"): Promise<string> {
    const { threadId, generation } = this.header;
    const page: LogPage | undefined = await this.saver.read({
      threadId,
      from,
      direction,
      limit: this.pageSize,
    });
    if (page?.header.generation !== generation) throw new LogRewritten();
    this.pageSize = Math.min(this.pageSize * 2, LONGEST_PAGE);
    this.keep(page.records);
    const data = this.records.get(from);
    if (data === undefined) throw this.damaged(from, "is missing");
    return data;
  }

  private parse(data: string, seq: number): LogEntry {
    let record: LogEntry | null;
    try {
      record = JSON.parse(data);
    } catch (cause) {
      throw this.damaged(seq, "is not JSON", cause);
    }
    if (record?.v === FORMAT_VERSION) return record;
    if (typeof record?.v !== "number" || record.v < FORMAT_VERSION)
      throw this.damaged(seq, "is not one of Perdure's");
    throw new GraphError(
      "LOG_TOO_NEW",
      `Thread ${quote(this.header.threadId)} is stored in log format ${record.v}, and this release reads ` +
        `formats up to ${FORMAT_VERSION}. Upgrade @perdure/core.`,
    );
  }

  private fold(state: ThreadState, record: LogEntry, seq: number): void {
    try {
      state.apply(record, seq);
      state.charge(record, (this.records.get(seq) as string).length);
    } catch (cause) {
      throw this.damaged(seq, "does not fit the records before it", cause);
    }
  }

  private damaged(seq: number, problem: string, cause?: unknown): GraphError {
    return new GraphError(
      "LOG_DAMAGED",
      `Record ${seq} of thread ${quote(this.header.threadId)} ${problem}. Restore the thread from a backup, or delete it.`,
      cause === undefined ? {} : { cause },
    );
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
