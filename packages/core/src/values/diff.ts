import { Encoder, Refusal, refuseSymbolKeys } from "./encoder.ts";
import { CHANGE, EDIT, isEdit, KEEP, type Patch, TEXT_EDIT } from "./patch.ts";
import type { ValueKind } from "./plain-kinds.ts";
import { sameValue } from "./same-value.ts";
import { type Branch, isBranch, type Tree, WORTH_SHARING } from "./tree.ts";
import { kindOf, stepTo } from "./value-kinds.ts";

/** How many items are looked for by a scan before the old items are indexed, which costs far more than one scan. */
const SCANS = 8;

/** The patch that turns `base` into `value`; `undefined` if they are the same. */
export function diff(encoder: Encoder, value: unknown, base: Tree | undefined, depth = 0): Patch | undefined {
  if (typeof value === "string" && typeof base === "string") {
    return value === base ? undefined : diffText(encoder, value, base);
  }
  const kind = typeof value === "object" && isBranch(base) ? kindOf(value) : undefined;
  if (kind === undefined || kind.tag !== (base as Branch)[0]) {
    return base !== undefined && sameValue(value, base) ? undefined : encoder.encode(value, depth);
  }
  refuseSymbolKeys(value as object, kind.tag);
  const sizeBefore = encoder.size;
  const edit = new ContainerEdit(encoder, kind, kind.split(value), base as Branch, depth + 1);
  if (!edit.compare()) return undefined;
  if (edit.kept >= WORTH_SHARING) return edit.segments as unknown as Branch;
  encoder.size = sizeBefore;
  return encoder.encode(value, depth);
}

/** Whether a value is large enough to be a new version of `base`, rather than something to add to it. */
export function isComparable(value: unknown, base: Tree | undefined): boolean {
  if (typeof value !== "object" || !isBranch(base)) return typeof value === "string";
  const size = Array.isArray(value) ? value.length : (kindOf(value)?.split(value).length ?? 0);
  return base.length > 1 && size * 2 >= base.length;
}

function diffText(encoder: Encoder, text: string, old: string): Patch {
  const shorter = Math.min(text.length, old.length);
  let [front, back] = [0, 0];
  if (shorter >= WORTH_SHARING) {
    if (text.slice(0, old.length) === old) front = old.length;
    while (front < shorter && text.charCodeAt(front) === old.charCodeAt(front)) front++;
    while (
      front + back < shorter &&
      text.charCodeAt(text.length - 1 - back) === old.charCodeAt(old.length - 1 - back)
    )
      back++;
  }
  // A string that is mostly new is kept whole, so that the other places where it appears can point to it.
  const grew = front === old.length;
  if (front + back < (grew ? WORTH_SHARING : Math.max(WORTH_SHARING, text.length / 4)))
    return encoder.encode(text);
  return [TEXT_EDIT, front, encoder.encode(text.slice(front, text.length - back)), back];
}

/** Lines a container's new items up with its old ones. Any line-up is correct; a good one is short. */
class ContainerEdit {
  readonly segments: Tree[] = [EDIT];
  /** A rough count of the characters that the edit saves. */
  kept = 0;
  readonly #encoder: Encoder;
  readonly #kind: ValueKind;
  readonly #items: readonly unknown[];
  readonly #base: Branch;
  readonly #depth: number;
  #run: [string, from: number, count: number] | undefined;
  /** The stretch of old items between the unchanged front and the unchanged back. */
  #front = 0;
  #oldEnd: number;
  #searches = 0;
  #positions: Map<unknown, number> | undefined;

  constructor(encoder: Encoder, kind: ValueKind, items: readonly unknown[], base: Branch, depth: number) {
    this.#encoder = encoder;
    this.#kind = kind;
    this.#items = items;
    this.#base = base;
    this.#depth = depth;
    this.#oldEnd = base.length - 1;
  }

  /** Fills `segments`, and tells whether anything differs. */
  compare(): boolean {
    const items = this.#items;
    const base = this.#base;
    const size = this.#oldEnd;
    const stride = this.#kind.keyed ? 2 : 1;
    const shorter = Math.min(items.length, size);
    let front = 0;
    while (front < shorter && sameValue(items[front], base[front + 1])) front++;
    if (front === size && size === items.length) return false;
    front -= front % stride;
    let back = 0;
    while (front + back < shorter && sameValue(items[items.length - 1 - back], base[size - back])) back++;
    back -= back % stride;

    this.#front = front;
    this.#oldEnd = size - back;
    this.#keep(0, front);
    let [at, next] = [front, front];
    try {
      for (const end = items.length - back; at < end; at += stride) {
        next = this.#kind.keyed ? this.#placeField(at, next) : this.#placeItem(at, next);
      }
    } catch (error) {
      if (error instanceof Refusal) error.path.unshift(stepTo(this.#kind, items, at));
      throw error;
    }
    this.#keep(size - back, back);
    return true;
  }

  /** Places the key at `at` and its value. `next` is the old item expected here; returns the one after. */
  #placeField(at: number, next: number): number {
    const key = this.#items[at];
    const old = this.#matches(at, next) ? next : this.#index((tree) => tree, 2).get(key);
    if (old === undefined || !this.#matches(at, old)) {
      this.#add(key);
      this.#add(this.#items[at + 1]);
      return next;
    }
    this.#keep(old, 1);
    if (this.#matches(at + 1, old + 1)) this.#keep(old + 1, 1);
    else this.#change(at + 1, old + 1);
    return old + 2;
  }

  #placeItem(at: number, next: number): number {
    const old = this.#locate(at, next);
    if (old !== undefined) {
      this.#keep(old, 1);
      return old + 1;
    }
    const inserted =
      next >= this.#oldEnd || (this.#matches(at + 1, next) && !this.#matches(at + 1, next + 1));
    if (inserted) this.#add(this.#items[at]);
    else this.#change(at, next);
    return inserted ? next : next + 1;
  }

  /** Finds an item among the old ones, trying the cheap explanations first. */
  #locate(at: number, next: number): number | undefined {
    if (this.#matches(at, next)) return next;
    const edited = this.#oldEnd - this.#front <= 1 || this.#matches(at + 1, next + 1);
    // After a run that reaches the last old item, what follows is new, unless the list is being reordered.
    if (edited || (next >= this.#oldEnd && this.#run?.[2] !== 1)) return undefined;
    if (this.#searches++ < SCANS) {
      for (let old = next + 1; old < this.#oldEnd; old++) if (this.#anchors(at, old)) return old;
      for (let old = this.#front; old < next; old++) if (this.#anchors(at, old)) return old;
      return undefined;
    }
    const text = JSON.stringify(new Encoder().encode(this.#items[at], this.#depth));
    const old = this.#index((tree) => JSON.stringify(tree), 1).get(text);
    return old !== undefined && this.#anchors(at, old) ? old : undefined;
  }

  /** Small values recur by chance, so one counts as found only with its neighbour. */
  #anchors(at: number, old: number): boolean {
    return this.#matches(at, old) && (isBulky(this.#base[old + 1]) || this.#matches(at + 1, old + 1));
  }

  #matches(at: number, old: number): boolean {
    return at < this.#items.length && old < this.#oldEnd && sameValue(this.#items[at], this.#base[old + 1]);
  }

  #index(keyOf: (tree: Tree) => unknown, stride: number): Map<unknown, number> {
    if (this.#positions === undefined) {
      this.#positions = new Map();
      for (let old = this.#oldEnd - stride; old >= this.#front; old -= stride) {
        this.#positions.set(keyOf(this.#base[old + 1] as Tree), old);
      }
    }
    return this.#positions;
  }

  #keep(from: number, count: number): void {
    if (count === 0) return;
    for (let at = from; at < from + count && this.kept < WORTH_SHARING; at++) {
      this.kept += isBulky(this.#base[at + 1]) ? WORTH_SHARING : 4;
    }
    if (this.#run !== undefined && this.#run[1] + this.#run[2] === from) this.#run[2] += count;
    else {
      this.#run = [KEEP, from, count];
      this.segments.push(this.#run);
    }
  }

  #add(item: unknown): void {
    this.#push(this.#encoder.encode(item, this.#depth));
  }

  #change(at: number, old: number): void {
    const item = this.#items[at];
    const patch =
      this.#encoder.recall(item, this.#depth) ?? diff(this.#encoder, item, this.#base[old + 1], this.#depth);
    if (patch === undefined) this.#keep(old, 1);
    else if (!isEdit(patch)) this.#push(patch);
    else {
      this.kept = WORTH_SHARING;
      this.#push([CHANGE, old, patch]);
    }
  }

  #push(segment: Tree): void {
    this.#run = undefined;
    this.segments.push(segment);
  }
}

function isBulky(tree: Tree | undefined): boolean {
  return isBranch(tree) ? tree.length > 1 : typeof tree === "string" && tree.length >= WORTH_SHARING;
}
