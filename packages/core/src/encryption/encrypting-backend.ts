import type * as contract from "@perdure/checkpoint";
import { checkAppend } from "@perdure/checkpoint";
import { dueIfUnfinished } from "../thread/session.ts";
import type { Keyring } from "./keyring.ts";
import { Lanes } from "./lanes.ts";
import { sealAppend } from "./seal-append.ts";

/** Any saver, with what only some have. */
export type InnerSaver = contract.Saver &
  Partial<contract.SaverBackend & contract.TransactionalSaver<unknown>>;

export type TransactionBody = Parameters<contract.TransactionalSaver<unknown>["transact"]>[0];

/** The lane of all messages. Each thread's is its id. */
const MESSAGES = Symbol("messages");

/** Encrypts records, entry values and messages on their way to another saver, and decrypts them on their way back. */
export class EncryptingBackend implements contract.SaverBackend {
  readonly #inner: InnerSaver;
  readonly #keyring: Keyring;
  readonly #onBadMessage: ((error: unknown) => void) | undefined;
  readonly #lanes = new Lanes<string | symbol>();

  constructor(inner: InnerSaver, keyring: Keyring, onBadMessage: ((error: unknown) => void) | undefined) {
    this.#inner = inner;
    this.#keyring = keyring;
    this.#onBadMessage = onBadMessage;
  }

  async setup(): Promise<void> {
    await this.#inner.setup?.();
  }

  async end(): Promise<void> {
    await this.#inner.end?.();
  }

  /** A body that is synchronous stays so, as its driver may take no other. */
  async transact(body: TransactionBody): Promise<contract.AppendResult> {
    const seal = (
      request: contract.AppendRequest,
      method: "seal" | "sealNow",
    ): ReturnType<TransactionBody> => {
      checkAppend(request);
      return sealAppend(request, this.#keyring, method);
    };
    // Which thread it is for is not known until the body has run, so it comes after the calls for all.
    await this.#lanes.drain();
    return await (this.#inner as contract.TransactionalSaver<unknown>).transact((connection) => {
      const request = body(connection);
      return "then" in Object(request)
        ? Promise.resolve(request).then((awaited) => seal(awaited, "seal"))
        : seal(request as contract.AppendRequest, "sealNow");
    });
  }

  async claim(request: contract.ClaimRequest): Promise<contract.ClaimResult> {
    const claim = await this.#inTurn(request, () => this.#inner.claim(request));
    if (!claim.claimed) return claim;
    const { threadId, token } = request;
    try {
      return { ...claim, records: await this.#keyring.openRecords(threadId, claim.records) };
    } catch (error) {
      // The caller never learns that it has the lease. One that could not be released lapses.
      const header = claim.takeover ? dueIfUnfinished(claim.header) : undefined;
      await this.#inner.release({ threadId, token, mailSeen: claim.header.mailSeen, header }).catch(() => {});
      throw error;
    }
  }

  async append(request: contract.AppendRequest): Promise<contract.AppendResult> {
    const sealing = Promise.resolve(sealAppend(request, this.#keyring, "seal"));
    return await this.#lanes.passWhen(request.threadId, sealing, (sealed) => this.#inner.append(sealed));
  }

  release(request: contract.ReleaseRequest): Promise<void> {
    return this.#inTurn(request, () => this.#inner.release(request));
  }

  renew(leases: readonly contract.LeaseRequest[]): Promise<contract.Renewal[]> {
    return this.#inner.renew(leases);
  }

  async post(request: contract.PostRequest): Promise<contract.PostResult> {
    const { threadId, key, value } = request;
    const sealing = this.#keyring.seal(value, ["entry", threadId, key]);
    const result = await this.#lanes.passWhen(threadId, sealing, (sealed) =>
      this.#inner.post({ ...request, value: sealed }),
    );
    return {
      ...result,
      entry: result.posted
        ? { ...result.entry, value }
        : await this.#keyring.openEntry(threadId, result.entry),
    };
  }

  async read(request: contract.ReadRequest): Promise<contract.LogPage | undefined> {
    const page = await this.#inTurn(request, () => this.#inner.read(request));
    return page && { ...page, records: await this.#keyring.openRecords(request.threadId, page.records) };
  }

  async readEntries(request: contract.ReadEntriesRequest): Promise<contract.StoredEntry[]> {
    const entries = await this.#inTurn(request, () => this.#inner.readEntries(request));
    return await this.#keyring.openEntries(request.threadId, entries);
  }

  list(request: contract.ListRequest): Promise<contract.ThreadPage> {
    return this.#inner.list(request);
  }

  setMetadata(request: contract.MetadataRequest): Promise<contract.ThreadHeader> {
    return this.#inTurn(request, () => this.#inner.setMetadata(request));
  }

  async compact(request: contract.CompactRequest): Promise<contract.ThreadHeader> {
    const { threadId } = request;
    const sealing = Promise.all(
      request.put.map(async ({ seq, data }) => ({
        seq,
        data: await this.#keyring.seal(data, ["record", threadId, seq]),
      })),
    );
    return await this.#lanes.passWhen(threadId, sealing, (put) => this.#inner.compact({ ...request, put }));
  }

  delete(request: contract.DeleteRequest): Promise<void> {
    return this.#inTurn(request, () => this.#inner.delete(request));
  }

  async publish(channel: string, message: string): Promise<void> {
    const sealing = this.#keyring.seal(message, ["message", channel]);
    await this.#lanes.passWhen(MESSAGES, sealing, (sealed) => this.#inner.publish(channel, sealed));
  }

  async subscribe(channel: string, listener: (message: string) => void): Promise<() => Promise<void>> {
    const arrivals = new Lanes<string>();
    const hear = (stored: string): void => {
      const opening = this.#keyring.open(stored, ["message", channel]);
      // What either listener throws affects nobody else.
      opening.catch(this.#onBadMessage).catch(() => {});
      arrivals.passWhen(channel, opening, listener).catch(() => {});
    };
    const unsubscribe = await this.#lanes.pass(MESSAGES, () => this.#inner.subscribe(channel, hear));
    return async () => {
      await unsubscribe();
      await arrivals.drain();
    };
  }

  #inTurn<Result>(request: { readonly threadId: string }, send: () => Promise<Result>): Promise<Result> {
    return this.#lanes.pass(request.threadId, send);
  }
}
