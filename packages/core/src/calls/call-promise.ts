/** Knows whether anybody has looked at it, so that the failure of a call which nobody awaits is not lost. */
export class CallPromise extends Promise<unknown> {
  observed = false;

  static override get [Symbol.species](): PromiseConstructor {
    return Promise;
  }

  // biome-ignore lint/suspicious/noThenProperty: it is a promise
  override then<Done, Failed>(...handlers: Parameters<Promise<unknown>["then"]>): Promise<Done | Failed> {
    this.observed = true;
    return super.then(...handlers) as Promise<Done | Failed>;
  }
}
