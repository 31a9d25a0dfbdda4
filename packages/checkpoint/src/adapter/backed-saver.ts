import type { Saver } from "../saver.ts";
import { SaverError } from "../saver-error.ts";
import type * as requests from "../saver-requests.ts";
import type { ThreadHeader } from "../thread-header.ts";
import * as checks from "./request-checks.ts";

/** The storage under a `BackedSaver`. It gets only requests that have been checked, and none after `end`. */
export interface SaverBackend extends Saver {
  /** Checks and prepares the storage. The first call of any other kind does so too. Safe to repeat. */
  setup(): Promise<void>;
  /** Finishes the writes that are queued, ends subscriptions, and closes what the backend opened. Called once. */
  end(): Promise<void>;
}

/** A saver over a `SaverBackend`. It refuses bad requests, and all calls once it has been ended. */
export class BackedSaver implements Saver {
  readonly #backend: SaverBackend;
  #ending: Promise<void> | undefined;

  constructor(backend: SaverBackend) {
    this.#backend = backend;
  }

  /** Checks and prepares the storage now. Call it to hear of a problem at start-up, not at first use. */
  async setup(): Promise<void> {
    this.assertOpen();
    await this.#backend.setup();
  }

  /** Finishes the writes that are queued, ends subscriptions, and closes only what this saver opened. */
  end(): Promise<void> {
    this.#ending ??= this.#backend.end();
    return this.#ending;
  }

  async claim(request: requests.ClaimRequest): Promise<requests.ClaimResult> {
    return await this.#checked(checks.checkClaim, request).claim(request);
  }

  async append(request: requests.AppendRequest): Promise<requests.AppendResult> {
    return await this.#checked(checks.checkAppend, request).append(request);
  }

  async release(request: requests.ReleaseRequest): Promise<void> {
    await this.#checked(checks.checkRelease, request).release(request);
  }

  async renew(leases: readonly requests.LeaseRequest[]): Promise<requests.Renewal[]> {
    return await this.#checked(checks.checkRenew, leases).renew(leases);
  }

  async post(request: requests.PostRequest): Promise<requests.PostResult> {
    return await this.#checked(checks.checkPost, request).post(request);
  }

  async read(request: requests.ReadRequest): Promise<requests.LogPage | undefined> {
    return await this.#checked(checks.checkRead, request).read(request);
  }

  async readEntries(request: requests.ReadEntriesRequest): Promise<requests.StoredEntry[]> {
    return await this.#checked(checks.checkReadEntries, request).readEntries(request);
  }

  async list(request: requests.ListRequest): Promise<requests.ThreadPage> {
    return await this.#checked(checks.checkList, request).list(request);
  }

  async setMetadata(request: requests.MetadataRequest): Promise<ThreadHeader> {
    return await this.#checked(checks.checkSetMetadata, request).setMetadata(request);
  }

  async compact(request: requests.CompactRequest): Promise<ThreadHeader> {
    return await this.#checked(checks.checkCompact, request).compact(request);
  }

  async delete(request: requests.DeleteRequest): Promise<void> {
    await this.#checked(checks.checkDelete, request).delete(request);
  }

  async publish(channel: string, message: string): Promise<void> {
    checks.checkPublish(channel, message);
    this.assertOpen();
    await this.#backend.publish(channel, message);
  }

  /** As the contract says. Like a listening socket, a subscription keeps the process alive until it is ended. */
  async subscribe(channel: string, listener: (message: string) => void): Promise<() => Promise<void>> {
    checks.checkSubscribe(channel, listener);
    this.assertOpen();
    return await this.#backend.subscribe(channel, listener);
  }

  /** Throws `STORAGE_CLOSED` once `end` has been called. */
  protected assertOpen(): void {
    if (this.#ending === undefined) return;
    throw new SaverError(
      "STORAGE_CLOSED",
      "This saver was closed. Make a new saver to use its storage again.",
    );
  }

  #checked<Request>(check: (request: Request) => void, request: Request): SaverBackend {
    check(request);
    this.assertOpen();
    return this.#backend;
  }
}
