import type { ListKey } from "@perdure/checkpoint";

/** Short enough that moving a block's entries along costs little, and long enough that there are few blocks. */
const BLOCK_LENGTH = 256;

/** Orders keys by time, then by number. */
export function compareKeys(a: ListKey, b: ListKey): number {
  return a[0] - b[0] || a[1] - b[1];
}

/** Values in the order of their distinct keys, in blocks. Unlike a heap, it can be read on from any key. */
export class SortedKeys<Value extends { readonly key: ListKey }> {
  /** None is empty. */
  readonly #blocks: Value[][] = [];

  add(value: Value): void {
    const at = this.#blockFor(value.key);
    const block = this.#blocks[at];
    if (block === undefined) {
      this.#blocks.push([value]);
      return;
    }
    block.splice(countUpTo(block, value.key, keyOf), 0, value);
    if (block.length > BLOCK_LENGTH) this.#blocks.splice(at + 1, 0, block.splice(BLOCK_LENGTH / 2));
  }

  /** The key must be there. */
  delete(key: ListKey): void {
    const at = this.#blockFor(key);
    const block = this.#blocks[at] as Value[];
    block.splice(countUpTo(block, key, keyOf) - 1, 1);
    if (block.length === 0) this.#blocks.splice(at, 1);
  }

  /** The values whose keys come after `key`. Nothing may change while they are read. */
  *after(key: ListKey): Iterable<Value> {
    for (let at = this.#blockFor(key); at < this.#blocks.length; at++) {
      const block = this.#blocks[at] as Value[];
      yield* block.slice(countUpTo(block, key, keyOf));
    }
  }

  /** The last block that does not start after the key, or else the first. */
  #blockFor(key: ListKey): number {
    return Math.max(countUpTo(this.#blocks, key, (block) => (block[0] as Value).key) - 1, 0);
  }
}

function keyOf({ key }: { readonly key: ListKey }): ListKey {
  return key;
}

/** How many of the sorted items have a key that is not after `key`. */
function countUpTo<Item>(items: readonly Item[], key: ListKey, keyOf: (item: Item) => ListKey): number {
  let low = 0;
  for (let high = items.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (compareKeys(keyOf(items[middle] as Item), key) <= 0) low = middle + 1;
    else high = middle;
  }
  return low;
}
