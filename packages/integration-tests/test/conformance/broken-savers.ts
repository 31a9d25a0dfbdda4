import { setImmediate } from "node:timers/promises";
import { checkAppend, checkClaim, checkDelete, checkRelease, SaverError } from "@perdure/checkpoint";
import { MemorySaver } from "@perdure/checkpoint-memory";

/** Knows who holds each lease, so that a fault can get past the fence. */
class KnowsHolders extends MemorySaver {
  holders = new Map();

  claim(request) {
    return super.claim(request).then((result) => {
      if (result.claimed) this.holders.set(request.threadId, request.token);
      return result;
    });
  }
}

const ALL_MAIL = { mailSeen: Number.MAX_SAFE_INTEGER };

/** Savers with one fault each, and cases of the kit that must fail for it. */
export const BROKEN_SAVERS = {
  "has no fence": {
    fails: [
      "refuses a writer that was taken over or has released",
      "refuses another token with LEASE_LOST, and changes nothing",
    ],
    Saver: class extends KnowsHolders {
      append(request) {
        return super.append({ ...request, token: this.holders.get(request.threadId) ?? request.token });
      }
    },
  },
  "appends one record at a time": {
    fails: ["a reader sees each append whole or not at all"],
    Saver: class extends MemorySaver {
      async append(request) {
        checkAppend(request);
        const { threadId, token, generation, records } = request;
        let { head } = request;
        for (const record of records.slice(0, -1)) {
          await super.append({ threadId, token, generation, head: head++, records: [record] });
        }
        return super.append({ ...request, head, records: records.slice(-1) });
      }
    },
  },
  "loses a wake-up, by counting all mail as seen on release": {
    fails: [
      "mail that the holder did not see makes the thread due on release",
      "mail that races a release always makes the thread due",
    ],
    Saver: class extends MemorySaver {
      append(request) {
        return super.append({ ...request, release: request.release && ALL_MAIL });
      }
      async release(request) {
        checkRelease(request);
        return super.release({ ...request, ...ALL_MAIL });
      }
    },
  },
  "looks at the lease first and takes it later": {
    fails: ["one of many claimers gets a new thread", "of a renewal and a takeover that race, one wins"],
    Saver: class extends KnowsHolders {
      async claim(request) {
        checkClaim(request);
        const { threadId } = request;
        const free = ((await this.read({ threadId, limit: 0 }))?.header.leaseExpiresAt ?? 0) <= Date.now();
        if (free) void this.renew([{ threadId, token: this.holders.get(threadId) ?? "none", leaseMs: 0 }]);
        const claiming = super.claim(request);
        if (free) this.holders.set(threadId, request.token);
        return claiming;
      }
    },
  },
  "takes a repeated append for a stale one": {
    fails: ["a repeated append succeeds, changes nothing and tells of new mail"],
    Saver: class extends MemorySaver {
      #written = new WeakSet();
      async append(request) {
        if (this.#written.has(request)) throw new SaverError("HEAD_MISMATCH", "The head has moved.");
        this.#written.add(request);
        return super.append(request);
      }
    },
  },
  "deletes whatever mail has arrived": {
    fails: ["deletion is refused for the lease, then the mail", "mail that races a deletion is never lost"],
    Saver: class extends MemorySaver {
      async delete(request) {
        checkDelete(request);
        const page = await this.read({ threadId: request.threadId, limit: 0 });
        return super.delete({ ...request, mail: page?.header.mail ?? 0 });
      }
    },
  },
  "takes % and _ in a prefix as wildcards": {
    fails: ["in entry keys and prefixes"],
    Saver: class extends MemorySaver {
      readEntries(request) {
        return super.readEntries({ ...request, prefix: request.prefix?.replace(/[%_]$/, "") });
      }
    },
  },
  "renews behind the appends that are waiting": {
    fails: ["renew does not wait behind a backlog of appends"],
    Saver: class extends MemorySaver {
      async renew(leases) {
        await setImmediate();
        return super.renew(leases);
      }
    },
  },
  "fails a whole batch for one refusal": {
    fails: ["one thread's refusal or bad request fails none of the calls made with it"],
    Saver: class extends MemorySaver {
      #batch = [];
      async append(request) {
        const batch = this.#batch;
        const index = batch.push(super.append(request)) - 1;
        await undefined;
        this.#batch = [];
        return (await Promise.all(batch))[index];
      }
    },
  },
  "goes on working after end": {
    fails: ["every call after end is refused with STORAGE_CLOSED, except end"],
    Saver: class extends MemorySaver {
      async setup() {}
      async end() {}
    },
  },
};
