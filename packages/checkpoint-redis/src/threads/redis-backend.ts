import { randomUUID } from "node:crypto";
import * as rules from "@perdure/checkpoint";
import { type Batcher, MAX_BATCH_SIZE } from "../server/batcher.ts";
import { isCluster } from "../server/clients.ts";
import type { Settings } from "../server/options.ts";
import type { Access } from "../server/script.ts";
import { Storage } from "../server/storage.ts";
import * as wire from "./encoding.ts";
import { listThreads } from "./list-threads.ts";
import { SHARD_TAGS, shardOf } from "./shards.ts";
import { Subscriptions } from "./subscriptions.ts";
import { THREAD_DIALECT } from "./thread-dialect.ts";

const { encodeText } = rules;

/** Runs each of the saver's operations as a function of a script, in batches. */
export class RedisBackend implements rules.SaverBackend {
  readonly #areas: readonly string[];
  readonly #channelRoot: string;
  readonly #storage: Storage;
  readonly #writes: Batcher;
  readonly #reads: Batcher;
  /** On a connection of their own, where no append's bytes lie ahead of them. */
  readonly #renewals: Batcher;
  readonly #subscriptions: Subscriptions;

  constructor(settings: Settings) {
    const { root, client } = settings;
    this.#areas = SHARD_TAGS.map((tag) => `${root}{${tag}}:`);
    // Unlike keys, channels are shared by all of a server's databases.
    this.#channelRoot = `${root}{db${isCluster(client) ? 0 : (client.options.db ?? 0)}}:`;
    this.#storage = new Storage(settings, THREAD_DIALECT, this.#areas);
    // With two lanes, this process prepares one batch while the server runs the other.
    this.#writes = this.#storage.addBatcher(this.#storage.link, { lanes: 2 });
    this.#reads = this.#storage.addBatcher();
    this.#renewals = this.#storage.addBatcher(this.#storage.addLink(), { urgent: true });
    this.#subscriptions = new Subscriptions(this.#storage.addLink());
  }

  setup(): Promise<void> {
    return this.#storage.setUp();
  }

  async end(): Promise<void> {
    this.#subscriptions.stop();
    this.#storage.close();
  }

  async claim({ threadId, token, leaseMs, known }: rules.ClaimRequest): Promise<rules.ClaimResult> {
    const args = [token, String(leaseMs), known === undefined ? "" : wire.encodePosition(known)];
    // A claim works when memory is full, because deleting a thread takes one.
    const reply = await this.#run<[wire.Integer, wire.ThreadReply, string[]?]>(
      "claim",
      "maintain",
      threadId,
      args,
    );
    const state = wire.decodeState(reply[1]);
    const [header, now, records] = [
      rules.headerOf(state),
      Number(reply[0]),
      reply[2]?.map(wire.decodeRecord),
    ];
    if (records === undefined) return { claimed: false, header, now };
    return { claimed: true, takeover: state.takeover, header, records, now };
  }

  async append(request: rules.AppendRequest): Promise<rules.AppendResult> {
    const token = encodeText(request.token);
    const args = [
      `${encodeText(request.generation)}\n${token}`,
      String(request.head),
      wire.encodeChanges(request),
    ];
    let head = request.head;
    for (const record of request.records) wire.pushRecord(args, ++head, token, record);
    const reply = await this.#run<wire.Integer | wire.ThreadReply>("append", "grow", request.threadId, args);
    if (typeof reply !== "object") return { head, mail: Number(reply) };
    const thread = wire.decodeThread(reply);
    rules.assertSameLog(thread, request);
    rules.judgeAppend(thread, request, () => false);
    throw inconsistent(request);
  }

  async release({ threadId, token, header, mailSeen }: rules.ReleaseRequest): Promise<void> {
    const update = wire.encodeChanges({ header, release: { mailSeen } });
    await this.#run("release", "maintain", threadId, [encodeText(token), update]);
  }

  renew(leases: readonly rules.LeaseRequest[]): Promise<rules.Renewal[]> {
    return Promise.all(
      leases.map(async ({ threadId, token, leaseMs }): Promise<rules.Renewal> => {
        const args = [encodeText(token), String(leaseMs)];
        const mail = Number(await this.#run("renew", "maintain", threadId, args, this.#renewals));
        return mail < 0 ? { held: false } : { held: true, mail };
      }),
    );
  }

  async post({ threadId, key, value, create }: rules.PostRequest): Promise<rules.PostResult> {
    // The entry names the call that added it, so the answer is right even if the driver sends the call twice.
    const callId = randomUUID();
    const args = [encodeText(key), value, callId, JSON.stringify({ header: wire.encodeHeader(create) })];
    const [stored, mail] = await this.#run<[string, wire.Integer]>("post", "grow", threadId, args);
    const posted = stored.startsWith(callId, stored.indexOf(" ") + 1);
    return { posted, entry: wire.decodeEntry(key, stored), mail: Number(mail) };
  }

  async read({
    threadId,
    from,
    direction = "forward",
    limit,
  }: rules.ReadRequest): Promise<rules.LogPage | undefined> {
    const args = [
      String(from ?? (direction === "forward" ? 0 : "+inf")),
      direction,
      String(wire.finiteLimit(limit)),
    ];
    const [thread, records] = await this.#run<[wire.ThreadReply?, string[]?]>("read", "read", threadId, args);
    if (thread === undefined || records === undefined) return undefined;
    return { header: rules.headerOf(wire.decodeState(thread)), records: records.map(wire.decodeRecord) };
  }

  async readEntries(request: rules.ReadEntriesRequest): Promise<rules.StoredEntry[]> {
    const { threadId, key, prefix = "", after, limit } = request;
    const backward = request.direction === "backward";
    const query = {
      key: key && encodeText(key),
      prefix: encodeText(prefix) || undefined,
      after,
      backward,
      limit: wire.finiteLimit(limit),
    };
    const found = await this.#run<[string, string][]>("readEntries", "read", threadId, [
      JSON.stringify(query),
    ]);
    // The script looks a key up without regard to the other conditions.
    return found
      .map(([name, stored]) => wire.decodeEntry(rules.decodeText(name), stored))
      .filter((entry) => entry.key.startsWith(prefix))
      .filter(({ position }) => after === undefined || (backward ? position < after : position > after))
      .slice(0, limit);
  }

  list(request: rules.ListRequest): Promise<rules.ThreadPage> {
    const weight = MAX_BATCH_SIZE / SHARD_TAGS.length / 2;
    return listThreads(request, (shard, query) =>
      this.#reads.run({ name: "list", access: "read", area: this.#area(shard), args: [query], weight }),
    );
  }

  async setMetadata({ threadId, set = {}, remove = [] }: rules.MetadataRequest): Promise<rules.ThreadHeader> {
    const args = [JSON.stringify(remove.map((key) => JSON.stringify(key))), wire.encodeMetadata(set)];
    return rules.headerOf(wire.decodeState(await this.#run("setMetadata", "grow", threadId, args)));
  }

  async compact(request: rules.CompactRequest): Promise<rules.ThreadHeader> {
    const { threadId, token, mail, snapshot, remove: ranges, removeEntries } = request;
    const generation = randomUUID();
    const changes = JSON.stringify({ snapshot, ranges, remove: removeEntries?.map(encodeText) });
    const args = [encodeText(token), String(mail), wire.encodePosition(request), generation, changes];
    for (const { seq, data } of request.put) wire.pushRecord(args, seq, wire.NO_WRITER, data);
    const thread = wire.decodeThread(await this.#run("compact", "maintain", threadId, args));
    if (thread?.state.generation === generation) return rules.headerOf(thread.state);
    rules.assertMayCompact(thread, request);
    throw inconsistent(request);
  }

  async delete(request: rules.DeleteRequest): Promise<void> {
    const args = [encodeText(request.token), String(request.mail)];
    const thread = wire.decodeThread(await this.#run("delete", "maintain", request.threadId, args));
    if (thread === undefined) return;
    rules.assertMayDelete(thread, request);
    throw inconsistent(request);
  }

  async publish(channel: string, message: string): Promise<void> {
    // Through a shard, so that on a cluster a channel's messages leave from one node, in order.
    const args = [this.#channelRoot + encodeText(channel), message];
    await this.#writes.run({ name: "publish", access: "maintain", area: this.#area(shardOf(channel)), args });
  }

  async subscribe(channel: string, listener: (message: string) => void): Promise<() => Promise<void>> {
    await this.#storage.prepare();
    return await this.#subscriptions.subscribe(this.#channelRoot + encodeText(channel), listener);
  }

  /** Runs an operation on a thread, whose id becomes its first argument. */
  #run<Result>(
    name: string,
    access: Access,
    threadId: string,
    args: string[],
    batcher?: Batcher,
  ): Promise<Result> {
    args.unshift(encodeText(threadId));
    const queue = batcher ?? (access === "read" ? this.#reads : this.#writes);
    return queue.run({ name, access, area: this.#area(shardOf(threadId)), args });
  }

  #area(shard: number): string {
    return this.#areas[shard] as string;
  }
}

/** For a write that the script refused, though by the thread's state it should not have. */
function inconsistent({ threadId }: rules.Fence): rules.SaverError {
  return new rules.SaverError(
    "STORAGE_DAMAGED",
    `The fields of thread ${JSON.stringify(threadId)} in Redis contradict each other. Restore it from a backup.`,
  );
}
