import type { RunHandle, RunInfo } from "@perdure/durable";
import { nextWake } from "../clock/saver-time.ts";
import type { Shift } from "../clock/shifted-date.ts";
import type { Setting, SimulatedProcess } from "./simulated-process.ts";

type Runtime = SimulatedProcess["runtime"];

/** Plays everyone who deals with the run from outside. Like them, it repeats a request whose process died before replying. */
export class Caller {
  readonly #setting: Setting;
  readonly #shift: Shift;
  readonly #answers = new Map<string, unknown>();
  readonly #sent = new Set<number>();
  #sending: number | undefined;

  constructor(setting: Setting, shift: Shift) {
    this.#setting = setting;
    this.#shift = shift;
  }

  /** Takes the run as far as it goes, skipping its waits. */
  async drive(runtime: Runtime): Promise<RunInfo> {
    const { script, saver } = this.#setting;
    await runtime.work();
    const run = await runtime.start("graph", script.input, {
      threadId: "crash-test",
      ...script.start,
      key: "crash-test",
    });
    await this.#send(runtime, run);
    for (;;) {
      const since = Date.now();
      await runtime.idle();
      const info = await run.status();
      if (await this.#respond(runtime, run, info)) continue;
      const wakeAt = await nextWake(saver, since);
      if (wakeAt === Infinity) return info;
      this.#shift.ms += Math.max(wakeAt - Date.now(), 0);
    }
  }

  /** Gives a run that waits what the script has for it, and tells whether there was anything. */
  async #respond(runtime: Runtime, run: RunHandle, info: RunInfo): Promise<boolean> {
    const { script, world } = this.#setting;
    if (info.status !== "paused" && info.status !== "sleeping") return false;
    if (script.cancelWhen?.(info, world)) return await run.cancel();
    // With an error, it has refused an answer, and would again.
    if (info.status === "paused" && info.error === undefined && (await this.#answer(run, info))) return true;
    const next = (script.signals ?? []).findIndex(
      ({ name }, at) => !this.#sent.has(at) && info.signals.includes(name),
    );
    if (next < 0) return false;
    this.#sending = next;
    await this.#send(runtime, run);
    return true;
  }

  async #answer(run: RunHandle, { interrupts }: RunInfo): Promise<boolean> {
    const { script, world } = this.#setting;
    for (const question of interrupts)
      if (!this.#answers.has(question.id))
        this.#answers.set(question.id, await script.answer?.(question, world));
    const given = interrupts
      .map(({ id }) => [id, this.#answers.get(id)])
      .filter(([, answer]) => answer !== undefined);
    const atBreakpoint = interrupts.length === 0;
    if (given.length === 0 && !atBreakpoint) return false;
    await run.resume(atBreakpoint ? undefined : Object.fromEntries(given));
    return true;
  }

  async #send(runtime: Runtime, run: RunHandle): Promise<void> {
    const at = this.#sending ?? -1;
    const signal = this.#setting.script.signals?.[at];
    if (signal === undefined) return;
    await runtime.signal(run.threadId, signal.name, signal.value, { key: String(at) });
    this.#sent.add(at);
    this.#sending = undefined;
  }
}
