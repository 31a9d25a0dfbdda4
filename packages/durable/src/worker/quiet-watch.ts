import { FORMAT_VERSION, type Session } from "@perdure/core/extend";

/** Notes in the log that a run has shown no progress for long, which any later record takes back. */
export class QuietWatch {
  readonly #session: Session;
  readonly #timer: ReturnType<typeof setInterval>;
  #lastProgress = Date.now();
  #notedAt: number | undefined;

  constructor(session: Session, stuckAfterMs: number) {
    this.#session = session;
    this.#timer = setInterval(() => this.#look(stuckAfterMs), stuckAfterMs / 4);
    // The worker keeps its process alive, and a run that never ends must not. Browsers have no such call.
    this.#timer.unref?.();
  }

  noteProgress(): void {
    this.#lastProgress = Date.now();
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  #look(stuckAfterMs: number): void {
    const session = this.#session;
    const quiet = Date.now() - this.#lastProgress >= stuckAfterMs;
    if (quiet === (this.#notedAt === session.state.head) || session.state.status !== "running") return;
    session.write({ v: FORMAT_VERSION, t: "upkeep", quiet: quiet ? this.#lastProgress : undefined });
    this.#notedAt = quiet ? session.state.head : undefined;
    // A commit that fails stops the run through its stopper.
    session.commit().catch(() => {});
  }
}
