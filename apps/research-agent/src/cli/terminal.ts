import { printable } from "../wording.ts";

export function printLine(text = ""): void {
  console.log(printable(text));
}

/** For progress and errors, which stay out of a result that is piped or saved. */
export function printAside(text: string): void {
  console.error(printable(text));
}
