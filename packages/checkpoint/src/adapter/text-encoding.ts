const AWKWARD = /[\\\p{Cc}\p{Cs}]/gu;
const ESCAPED = /\\([0-9a-f]{4})/g;

/**
 * Turns any string into well-formed Unicode without NUL, which every database stores exactly. Ordinary text
 * stays as it is, different strings stay different, and a prefix stays a prefix.
 */
export function encodeText(text: string): string {
  if (text.search(AWKWARD) === -1) return text;
  return text.replace(AWKWARD, (unit) => `\\${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Undoes `encodeText`. */
export function decodeText(stored: string): string {
  if (!stored.includes("\\")) return stored;
  return stored.replace(ESCAPED, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
}
