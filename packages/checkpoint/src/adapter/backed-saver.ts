import type { Saver } from "../saver.ts";
import { SaverError } from "../saver-error.ts";
import type * as requests from "../saver-requests.ts";
import type { ThreadHeader } from "../thread-header.ts";
import * as checks from "./request-checks.ts";

/** The storage under a `BackedSaver`. It gets only requests that have been checked, and none after `end`. */
export interface SaverBackend extends Saver {
  /** Checks and prepares the storage. The first call of any other kind does so too. Safe to repeat. */
  setup(): Promise<void>;
  /** Ends subscriptions, and closes what the backend opened. Called once, when no other call is under way. */
  end(): Promise<void>;
}

/** A saver over a `SaverBackend`. It refuses bad requests, and all calls once it has been ended. */
export class BackedSaver implements Saver {
  readonly #backend: SaverBackend;
  #ending: Promise<void> | undefined;
  #underWay = 0;
  #onIdle: (() => void) | undefined;

  constructor(backend: SaverBackend) {
    this.#backend = backend;
  }

  /** Checks and prepares the storage now. Call it to hear of a problem at start-up, not at first use. */
  setup(): Promise<void> {
    return this.call(() => this.#backend.setup());
  }

  /** Waits for the calls that are under way, ends subscriptions, and closes only what this saver opened. */
  end(): Promise<void> {
    this.#ending ??= this.#end();
    return this.#ending;
  }

  claim(request: requests.ClaimRequest): Promise<requests.ClaimResult> {
    return this.call(() => {
      checks.checkClaim(request);
      return this.#backend.claim(request);
    });
  }

  append(request: requests.AppendRequest): Promise<requests.AppendResult> {
    return this.call(() => {
      checks.checkAppend(request);
      return this.#backend.append(request);
    });
  }

  release(request: requests.ReleaseRequest): Promise<void> {
    return this.call(() => {
      checks.checkRelease(request);
      return this.#backend.release(request);
    });
  }

  renew(leases: readonly requests.LeaseRequest[]): Promise<requests.Renewal[]> {
    return this.call(() => {
      checks.checkRenew(leases);
      return this.#backend.renew(leases);
    });
  }

  post(request: requests.PostRequest): Promise<requests.PostResult> {
    return this.call(() => {
      checks.checkPost(request);
      return this.#backend.post(request);
    });
  }

  read(request: requests.ReadRequest): Promise<requests.LogPage | undefined> {
    return this.call(() => {
      checks.checkRead(request);
      return this.#backend.read(request);
    });
  }

  readEntries(request: requests.ReadEntriesRequest): Promise<requests.StoredEntry[]> {
    return this.call(() => {
      checks.checkReadEntries(request);
      return this.#backend.readEntries(request);
    });
  }

  list(request: requests.ListRequest): Promise<requests.ThreadPage> {
    return this.call(() => {
      checks.checkList(request);
      return this.#backend.list(request);
    });
  }

  setMetadata(request: requests.MetadataRequest): Promise<ThreadHeader> {
    return this.call(() => {
      checks.checkSetMetadata(request);
      return this.#backend.setMetadata(request);
    });
  }

  compact(request: requests.CompactRequest): Promise<ThreadHeader> {
    return this.call(() => {
      checks.checkCompact(request);
      return this.#backend.compact(request);
    });
  }

  delete(request: requests.DeleteRequest): Promise<void> {
    return this.call(() => {
      checks.checkDelete(request);
      return this.#backend.delete(request);
    });
  }

  publish(channel: string, message: string): Promise<void> {
    return this.call(() => {
      checks.checkPublish(channel, message);
      return this.#backend.publish(channel, message);
    });
  }

  /** As the contract says. Like a listening socket, a subscription keeps the process alive until it is ended. */
  subscribe(channel: string, listener: (message: string) => void): Promise<() => Promise<void>> {
    return this.call(() => {
      checks.checkSubscribe(channel, listener);
      return this.#backend.subscribe(channel, listener);
    });
  }

  /** Runs one call, which `end` will wait for. Rejects with `STORAGE_CLOSED` once `end` has been called. */
  protected async call<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#ending !== undefined) {
      throw new SaverError(
        "STORAGE_CLOSED",
        "This saver was closed. Make a new saver to use its storage again.",
      );
    }
    this.#underWay++;
    try {
      return await work();
    } finally {
      if (--this.#underWay === 0) this.#onIdle?.();
    }
  }

  async #end(): Promise<void> {
    if (this.#underWay > 0)
      await new Promise<void>((resolve) => {
        this.#onIdle = resolve;
      });
    await this.#backend.end();
  }
}
