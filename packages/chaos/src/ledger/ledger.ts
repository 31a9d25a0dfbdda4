import { closeSync, openSync, writeSync } from "node:fs";
import { type Facts, type Kind, now } from "./events.ts";

/** One process's pen for the file that all of them append to. A line that has been noted outlives a SIGKILL. */
export class Ledger {
  readonly name: string;
  #file: number | undefined;

  constructor(path: string, name: string) {
    this.#file = openSync(path, "a");
    this.name = name;
  }

  note<Of extends Kind>(kind: Of, facts: Facts[Of]): void {
    if (this.#file === undefined) return;
    // A kill can cut a write short at the end of a page. The first newline keeps that stump off the next line.
    writeSync(this.#file, `\n${JSON.stringify({ kind, by: this.name, at: now(), ...facts })};\n`);
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }
}
