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
import { listThreads } from "./list-threads.ts";
import { MemoryThread } from "./memory-thread.ts";

/**
 * Keeps threads in this process's memory, until they are deleted or the process ends. For tests, browsers and
 * work that need not outlive the process.
 */
export class MemorySaver implements Saver {
  // No method that touches a thread awaits anything, which is what makes each of them atomic.
  readonly #threads = new Map<string, MemoryThread>();
  readonly #subscribers = new rules.Subscribers();
  #lastNumber = 0;

  async claim(request: ClaimRequest): Promise<ClaimResult> {
    rules.checkClaim(request);
    const now = Date.now();
    const { state, log } = this.#threads.get(request.threadId) ?? this.#create(request.threadId, now);
    const claimed = rules.takeLease(state, request, now);
    const header = rules.headerOf(state);
    if (!claimed) return { claimed, header, now };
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
      if (rules.updatesThread(request)) rules.updateThread(state, request, Date.now());
    }
    return { head, mail: state.mail };
  }

  async release(request: ReleaseRequest): Promise<void> {
    rules.checkRelease(request);
    const state = this.#threads.get(request.threadId)?.state;
    if (state?.token !== request.token) return;
    if (rules.isBlank(state)) this.#threads.delete(request.threadId);
    else rules.updateThread(state, { header: request.header, release: request }, Date.now());
  }

  async renew(leases: readonly LeaseRequest[]): Promise<Renewal[]> {
    rules.checkRenew(leases);
    const now = Date.now();
    return leases.map((lease) => rules.renewLease(this.#threads.get(lease.threadId)?.state, lease, now));
  }

  async post(request: PostRequest): Promise<PostResult> {
    rules.checkPost(request);
    const now = Date.now();
    const thread = this.#threads.get(request.threadId) ?? this.#create(request.threadId, now, request.create);
    const existing = thread.findEntry(request.key);
    if (existing !== undefined) return { posted: false, entry: existing, mail: thread.state.mail };
    rules.countMail(thread.state, now);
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
    return listThreads(this.#threads.values(), request, Date.now());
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
    this.#threads.delete(request.threadId);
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
}

function wroteRecords(thread: MemoryThread, request: AppendRequest): boolean {
  return thread.log.holds(request);
}
