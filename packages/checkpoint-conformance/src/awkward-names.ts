import { MAX_ID_LENGTH } from "@perdure/checkpoint";

/** The longest name, of varied characters from `first` up, which a database cannot compress to fit an index. */
export function longName(seed: number, first = 0x4e00, span = 20_011): string {
  const codes = Array.from({ length: MAX_ID_LENGTH }, (_, at) => first + ((seed * 613 + at) ** 2 % span));
  return String.fromCharCode(...codes);
}

/** Texts that some database or encoding would mangle, or confuse with a neighbour here. */
export const NAMES: readonly string[] = [
  ...["", " ", "a", "A", "a ", "a\0", "a\0b", "a\0c", "\0", "a\nb", "\x01", "\ufeffa"],
  ...["'", '"', "`", "'; --", "\\", "\\\\", "\\0000", "\\u0000", "%00"],
  ...["%", "_", "a%", "*", "?", "[a]", "{a}", "a:b", "a.b", "$.a", "$1", "$&"],
  ...["\ud800", "\ud801", "\udc00", "\udc00\ud800", "\ufffd", "\uffff", "😀", "a\u{10ffff}b"],
  ...["__proto__", "constructor", "toString", "null", "1", "01", "1.0", "1e0"],
  ...["\u00e9", "e\u0301", "線程", "поток", "خيط"],
  ...["x".repeat(MAX_ID_LENGTH), `${"x".repeat(MAX_ID_LENGTH - 1)}y`, "\0".repeat(MAX_ID_LENGTH)],
  ...["{}", "}{", "{a}b", "a,b", "NULL", "\r\n", "(a", "-", "+"],
  ...[longName(1), longName(1, 0xd800, 1021)],
];
