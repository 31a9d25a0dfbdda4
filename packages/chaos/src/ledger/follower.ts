import { EventEmitter, once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import type { Line } from "./events.ts";

const LOOK_MS = 20;

/** The names under which a line can be waited for. */
function topicsOf(line: Line): string[] {
  if (line.kind === "hook") return [`${line.hook === "onPause" ? "paused" : "ended"} ${line.id}`];
  if (line.kind === "received") return [`received ${line.run}`];
  if (line.kind === "struck") return [`struck ${line.victim}`];
  return line.kind === "claimed" ? [`claimed ${line.thread}`] : [];
}

/** Reads the ledger as it grows. */
export class Follower {
  readonly lines: Line[] = [];
  readonly #file: number;
  readonly #latest = new Map<string, Line>();
  readonly #news = new EventEmitter().setMaxListeners(0);
  readonly #timer = setInterval(() => this.catchUp(), LOOK_MS);
  #rest = "";

  constructor(path: string) {
    this.#file = openSync(path, "r");
  }

  catchUp(): void {
    const texts = (this.#rest + readFileSync(this.#file, "latin1")).split("\n");
    this.#rest = texts.pop() ?? "";
    for (const text of texts.filter((each) => each.endsWith("};"))) {
      const line: Line = JSON.parse(text.slice(0, -1));
      this.lines.push(line);
      for (const topic of topicsOf(line)) {
        this.#latest.set(topic, line);
        this.#news.emit(topic);
      }
    }
  }

  /** Gives the latest line on a topic, once there is one from after `since`. */
  async until(topic: string, signal: AbortSignal, since = 0): Promise<Line> {
    for (;;) {
      const line = this.#latest.get(topic);
      if (line && line.at > since) return line;
      await once(this.#news, topic, { signal });
    }
  }

  close(): void {
    clearInterval(this.#timer);
    closeSync(this.#file);
  }
}
