export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

/** `"a", "b" and "c"`. */
export function quoteAll(words: readonly string[], type: Intl.ListFormatType = "conjunction"): string {
  return new Intl.ListFormat("en-GB", { type }).format(words.map((word) => `"${word}"`));
}

/** Shows control characters but tabs as escapes, so that no text can forge a line or steer a terminal. */
export function printable(text: string): string {
  return text.replace(
    /(?!\t)[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
