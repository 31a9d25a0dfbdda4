interface Subscription {
  readonly listener: (message: string) => void;
}

/** The listeners in this process, by channel. */
export class Subscribers {
  readonly #channels = new Map<string, Set<Subscription>>();

  /** Whether nobody listens to any channel. */
  get isEmpty(): boolean {
    return this.#channels.size === 0;
  }

  /** The channels that have a listener. */
  get channels(): string[] {
    return [...this.#channels.keys()];
  }

  /** Adds a listener, and returns the function that removes it, which is safe to call twice. */
  add(channel: string, listener: (message: string) => void): () => void {
    const subscriptions = this.#channels.get(channel) ?? new Set();
    const subscription = { listener };
    this.#channels.set(channel, subscriptions.add(subscription));
    return () => {
      if (subscriptions.delete(subscription) && subscriptions.size === 0) this.#channels.delete(channel);
    };
  }

  /** Calls the channel's listeners, leaving out any that they add or remove on the way. */
  deliver(channel: string, message: string): void {
    const subscriptions = this.#channels.get(channel);
    if (subscriptions === undefined) return;
    for (const subscription of [...subscriptions]) {
      try {
        if (subscriptions.has(subscription)) subscription.listener(message);
      } catch {
        // By the contract, a listener's failure reaches neither the publisher nor other listeners.
      }
    }
  }
}
