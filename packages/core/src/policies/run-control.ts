/**
 * Lets a run be stopped gracefully: its current step finishes and is committed, and if work remains, the call
 * rejects with `GraphDrained`. Pass it as `control`; one may serve many runs.
 */
export class RunControl {
  /** Set once a drain has been asked for. */
  drainReason: string | undefined = undefined;

  get drainRequested(): boolean {
    return this.drainReason !== undefined;
  }

  requestDrain(reason = "shutdown"): void {
    this.drainReason ??= reason;
  }
}
