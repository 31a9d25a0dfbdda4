import type {
  AppendRequest,
  AppendResult,
  ClaimRequest,
  ClaimResult,
  CompactRequest,
  DeleteRequest,
  LeaseRequest,
  ListRequest,
  LogPage,
  MetadataRequest,
  PostRequest,
  PostResult,
  ReadEntriesRequest,
  ReadRequest,
  ReleaseRequest,
  Renewal,
  Saver,
  StoredEntry,
  ThreadHeader,
  ThreadPage,
} from "@perdure/checkpoint";
import * as rules from "@perdure/checkpoint";
import { DueIndex } from "./due-index.ts";
import { listDueThreads, listThreads } from "./list-threads.ts";
import { MemoryThread } from "./memory-thread.ts";

/**
 * Keeps threads in this process's memory, until they are deleted or the process ends. For tests, browsers and
 * work that need not outlive the process.
 */
export class MemorySaver implements Saver {
  // No method that touches a thread awaits anything, which is what makes each of them atomic.
  readonly #threads = new Map<string, MemoryThread>();
  readonly #due = new DueIndex();
  readonly #subscribers = new rules.Subscribers();
  #lastNumber = 0;

  async claim(request: ClaimRequest): Promise<ClaimResult> {
    rules.checkClaim(request);
    const now = Date.now();
    const thread = this.#threads.get(request.threadId) ?? this.#create(request.threadId, now);
    const { state, log } = thread;
    const claimed = rules.takeLease(state, request, now);
    const header = rules.headerOf(state);
    if (!claimed) return { claimed, header, now };
    this.#due.changed(thread);
    const upToDate = state.head === 0 || rules.isKnown(state, request.known);
    const records = upToDate ? [] : log.read(state.snapshot, state.head, Infinity, false);
    return { claimed, takeover: state.takeover, header, records, now };
  }

  async append(request: AppendRequest): Promise<AppendResult> {
    rules.checkAppend(request);
    const thread = this.#threads.get(request.threadId);
    rules.assertSameLog(thread, request);
    const { state } = thread;
    const head = request.head + request.records.length;
    if (rules.judgeAppend(thread, request, wroteRecords) === "write") {
      thread.log.append(request);
      state.head = head;
      thread.removeEntries(request.removeEntries);
      if (request.putEntries) for (const entry of request.putEntries) thread.putEntry(entry);
      if (rules.updatesThread(request)) this.#update(thread, request);
    }
    return { head, mail: state.mail };
  }

  async release(request: ReleaseRequest): Promise<void> {
    rules.checkRelease(request);
    const thread = this.#threads.get(request.threadId);
    if (thread?.state.token !== request.token) return;
    if (rules.isBlank(thread.state)) this.#remove(thread);
    else this.#update(thread, { header: request.header, release: request });
  }

  async renew(leases: readonly LeaseRequest[]): Promise<Renewal[]> {
    rules.checkRenew(leases);
    const now = Date.now();
    return leases.map((lease) => {
      const thread = this.#threads.get(lease.threadId);
      const renewal = rules.renewLease(thread?.state, lease, now);
      if (thread !== undefined) this.#due.changed(thread);
      return renewal;
    });
  }

  async post(request: PostRequest): Promise<PostResult> {
    rules.checkPost(request);
    const now = Date.now();
    const thread = this.#threads.get(request.threadId) ?? this.#create(request.threadId, now, request.create);
    const existing = thread.findEntry(request.key);
    if (existing !== undefined) return { posted: false, entry: existing, mail: thread.state.mail };
    rules.countMail(thread.state, now);
    this.#due.changed(thread);
    return { posted: true, entry: thread.putEntry(request), mail: thread.state.mail };
  }

  async read(request: ReadRequest): Promise<LogPage | undefined> {
    rules.checkRead(request);
    const thread = this.#threads.get(request.threadId);
    if (thread === undefined) return undefined;
    const [first, last] = rules.readRange(thread.state, request);
    const records = thread.log.read(first, last, request.limit, request.direction === "backward");
    return { header: rules.headerOf(thread.state), records };
  }

  async readEntries(request: ReadEntriesRequest): Promise<StoredEntry[]> {
    rules.checkReadEntries(request);
    return this.#threads.get(request.threadId)?.readEntries(request) ?? [];
  }

  async list(request: ListRequest): Promise<ThreadPage> {
    rules.checkList(request);
    return request.due
      ? listDueThreads(this.#due, request, Date.now())
      : listThreads(this.#threads.values(), request);
  }

  async setMetadata(request: MetadataRequest): Promise<ThreadHeader> {
    rules.checkSetMetadata(request);
    const now = Date.now();
    const { state } = this.#threads.get(request.threadId) ?? this.#create(request.threadId, now);
    rules.changeMetadata(state, request, now);
    return rules.headerOf(state);
  }

  async compact(request: CompactRequest): Promise<ThreadHeader> {
    rules.checkCompact(request);
    const thread = this.#threads.get(request.threadId);
    rules.assertMayCompact(thread, request);
    thread.log.compact(request);
    thread.removeEntries(request.removeEntries);
    rules.startGeneration(thread.state, request.snapshot);
    return rules.headerOf(thread.state);
  }

  async delete(request: DeleteRequest): Promise<void> {
    rules.checkDelete(request);
    const thread = this.#threads.get(request.threadId);
    if (thread === undefined) return;
    rules.assertMayDelete(thread, request);
    this.#remove(thread);
  }

  async publish(channel: string, message: string): Promise<void> {
    rules.checkPublish(channel, message);
    // Delivering later keeps the order for everyone when a listener publishes in turn.
    await undefined;
    this.#subscribers.deliver(channel, message);
  }

  async subscribe(channel: string, listener: (message: string) => void): Promise<() => Promise<void>> {
    rules.checkSubscribe(channel, listener);
    const remove = this.#subscribers.add(channel, listener);
    return async () => remove();
  }

  #create(threadId: string, now: number, header?: PostRequest["create"]): MemoryThread {
    const thread = new MemoryThread(++this.#lastNumber, rules.newThread(threadId, now, header));
    this.#threads.set(threadId, thread);
    return thread;
  }

  #update(thread: MemoryThread, update: rules.ThreadUpdate): void {
    rules.updateThread(thread.state, update, Date.now());
    // While the lease is held, it alone says when the thread is due.
    if (update.release !== undefined) this.#due.changed(thread);
  }

  #remove(thread: MemoryThread): void {
    this.#threads.delete(thread.state.threadId);
    this.#due.remove(thread);
  }
}

function wroteRecords(thread: MemoryThread, request: AppendRequest): boolean {
  return thread.log.holds(request);
}
