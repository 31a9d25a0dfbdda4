import { createHash } from "node:crypto";

export const MESSAGE_BYTES = 1024;

export interface ChatMessage {
  role: string;
  content: string;
}

export function range(length: number): number[] {
  return Array.from({ length }, (_, at) => at);
}

/** ASCII text that is the same on every run, and shares nothing with that of another seed. */
export function sampleText(seed: number, bytes: number): string {
  return createHash("shake256", { outputLength: bytes })
    .update(String(seed))
    .digest("base64")
    .slice(0, bytes);
}

const contents: string[] = [];

/** A new message object. Its text is made once, so that no timed round after the first pays for it. */
export function sampleMessage(at: number): ChatMessage {
  contents[at] ??= sampleText(at, MESSAGE_BYTES);
  return { role: at % 2 === 0 ? "user" : "assistant", content: contents[at] };
}

export function sampleMessages(count: number): ChatMessage[] {
  return range(count).map(sampleMessage);
}
