import type { ItemAddress, Namespace } from "../operations.ts";

/*
 * Addresses as printable ASCII that sorts, byte by byte, as namespaces do. A space ends each label, and one
 * more comes before the key: `users 42  diet`. So a namespace's own items come first, then those below it.
 */

/** How much of a namespace or a key goes into an index. Two of these fit any database's B-tree. */
const HEAD_LENGTH = 512;

/** Sorts after any way in which a key can go on. */
const LAST = "~~";

const NEEDS_ESCAPE = /[^"-}]/g;
const ESCAPED = /!(..)|~(....)/g;

/** A collision-resistant hash, in hex. */
export type Digest = (text: string) => string;

function encode(text: string): string {
  return text.replace(NEEDS_ESCAPE, (unit) => {
    const hex = unit.charCodeAt(0).toString(16);
    return unit < '"' ? `!${hex.padStart(2, "0")}` : `~${hex.padStart(4, "0")}`;
  });
}

function decode(text: string): string {
  return text.replace(ESCAPED, (_, low, high) => String.fromCharCode(Number.parseInt(low ?? high, 16)));
}

function namespaceText(namespace: Namespace): string {
  return namespace.map((label) => `${encode(label)} `).join("");
}

function shorten(text: string, digest: Digest): string {
  return text.length <= HEAD_LENGTH ? text : `${text.slice(0, HEAD_LENGTH)}${digest(text)} `;
}

/** The whole address, however long. */
export function addressText({ namespace, key }: ItemAddress): string {
  return `${namespaceText(namespace)} ${encode(key)}`;
}

/** Undoes `addressText`. */
export function parseAddress(text: string): ItemAddress {
  const gap = text.indexOf("  ");
  return { namespace: text.slice(0, gap).split(" ").map(decode), key: decode(text.slice(gap + 2)) };
}

/** Names a namespace in an index. A long one keeps its head, and a hash stands for the rest. */
export function scopeKey(namespace: Namespace, digest: Digest): string {
  return shorten(namespaceText(namespace), digest);
}

/** The key of each prefix of a namespace, from the empty one to the whole. */
export function scopeKeys(namespace: Namespace, digest: Digest): string[] {
  const texts = [""];
  for (const label of namespace) texts.push(texts.at(-1) + namespaceText([label]));
  return texts.map((text) => shorten(text, digest));
}

/** Names an item in an index. It is the `addressText`, unless a part of that is long. */
export function addressKey({ namespace, key }: ItemAddress, digest: Digest): string {
  return `${scopeKey(namespace, digest)} ${shorten(encode(key), digest)}`;
}

/** Bounds the address keys at and below a prefix. For a long prefix it takes in all that share its head. */
export function addressRange(prefix: Namespace): { from: string; before: string } {
  const from = namespaceText(prefix).slice(0, HEAD_LENGTH);
  return { from, before: from + LAST };
}

/** What an index knows of the order of an address's namespace. Those with the same head are in no order there. */
export function namespaceHead(text: string): string {
  return text.slice(0, Math.min(text.indexOf("  ") + 1, HEAD_LENGTH));
}

/** Where to look for the next namespace that differs, in its first `depth` labels, from that of an address key. */
export function pastNamespace(address: string, depth: number): string {
  const labels = address.slice(0, address.indexOf("  ")).split(" ");
  return `${labels.slice(0, depth).join(" ")} ${labels.length < depth ? "!" : LAST}`;
}
