import type { LeaseRequest, Renewal, Saver } from "@perdure/checkpoint";

export const DEFAULT_LEASE_MS = 10_000;

/** A lease is renewed this many times in its span, so that one late or failed renewal loses nothing. */
const RENEWALS_PER_LEASE = 3;

/** Renews all of a process's leases of one length on one saver, in one call, for as long as there are any. */
export class LeaseKeeper {
  readonly #saver: Saver;
  readonly #leaseMs: number;
  readonly #leases = new Map<LeaseRequest, (renewal: Renewal) => void>();
  #timer: ReturnType<typeof setInterval> | undefined;

  constructor(saver: Saver, leaseMs: number) {
    this.#saver = saver;
    this.#leaseMs = leaseMs;
  }

  hold(lease: LeaseRequest, onRenewal: (renewal: Renewal) => void): void {
    this.#leases.set(lease, onRenewal);
    if (this.#timer !== undefined) return;
    this.#timer = setInterval(() => void this.renew(), this.#leaseMs / RENEWALS_PER_LEASE);
    // A run that waits for nothing real must not keep its process alive. Browsers have no such call.
    this.#timer.unref?.();
  }

  drop(lease: LeaseRequest): void {
    if (!this.#leases.delete(lease) || this.#leases.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  async renew(): Promise<void> {
    const leases = [...this.#leases.keys()];
    try {
      const renewals = await this.#saver.renew(leases);
      leases.forEach((lease, at) => {
        this.#leases.get(lease)?.(renewals[at] as Renewal);
      });
    } catch {
      // The next round tries again, and the fence on each append guards the thread meanwhile.
    }
  }
}
