/*
 * The driver escapes arrays and literals piece by piece, at many times their size in memory. A large record
 * of JSON would use up the heap. These two send text as it is.
 */
import { randomUUID } from "node:crypto";

const TEXT_OID = 25;
const INTEGER_BYTES = 4;

/** A parameter of type `text[]`, in Postgres's binary form. */
export function textArray(texts: readonly (string | null)[]): Buffer {
  // The dimensions, whether there may be nulls, the elements' type, their count and the first index.
  const header = [1, 1, TEXT_OID, texts.length, 1];
  let size = (header.length + texts.length) * INTEGER_BYTES;
  for (const text of texts) size += text === null ? 0 : Buffer.byteLength(text);
  const bytes = Buffer.allocUnsafe(size);
  let at = 0;
  for (const integer of header) at = bytes.writeInt32BE(integer, at);
  for (const text of texts) {
    const length = text === null ? 0 : bytes.write(text, at + INTEGER_BYTES);
    at = bytes.writeInt32BE(text === null ? -1 : length, at) + length;
  }
  return bytes;
}

/** A literal, for SQL that can take no parameters. No text can hold its delimiter, which is made after it. */
export function textLiteral(text: string): string {
  const delimiter = `$t${randomUUID().replaceAll("-", "")}$`;
  return delimiter + text + delimiter;
}
