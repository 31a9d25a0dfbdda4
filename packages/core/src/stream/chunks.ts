import type { StreamMode } from "../engine/run-config.ts";
import type { RunEvent } from "../engine/run-events.ts";
import { INTERRUPT } from "../graph/constants.ts";

/** Turns a run's events into the chunks of the modes that were asked for. */
export class ChunkFormat {
  readonly wantsValues: boolean;
  readonly wantsUpdates: boolean;
  /** With a list of modes, each chunk is `[mode, payload]`. */
  readonly #labelled: boolean;

  constructor(modes: StreamMode | readonly StreamMode[]) {
    const wanted = [modes].flat();
    this.#labelled = Array.isArray(modes);
    this.wantsValues = wanted.includes("values");
    this.wantsUpdates = wanted.includes("updates");
  }

  /** Adds the event's chunks to `chunks`. */
  write(event: RunEvent, chunks: unknown[]): void {
    const add = (mode: StreamMode, payload: unknown): number =>
      chunks.push(this.#labelled ? [mode, payload] : payload);
    if (event.type === "values") add("values", event.values);
    else if (event.type === "update") {
      const chunk = { [event.node]: event.update };
      add("updates", event.cached ? { ...chunk, __metadata__: { cached: true } } : chunk);
    } else if (event.type === "interrupt") {
      if (this.wantsUpdates) add("updates", { [INTERRUPT]: event.interrupts });
      if (this.wantsValues) add("values", { [INTERRUPT]: event.interrupts });
    }
  }
}
