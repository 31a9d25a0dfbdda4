import { createHash } from "node:crypto";

/** Random choices that follow from a seed and a purpose, so that drawing for one purpose shifts no other. */
export class Dice {
  readonly #name: string;
  #throws = 0;

  constructor(seed: number, purpose: string) {
    this.#name = `${seed}/${purpose}`;
  }

  /** A whole number from 0 to `limit - 1`. */
  below(limit: number): number {
    return (
      createHash("sha256")
        .update(`${this.#name}/${this.#throws++}`)
        .digest()
        .readUInt32BE() % limit
    );
  }

  shuffled<Item>(items: readonly Item[]): Item[] {
    const left = [...items];
    return items.flatMap(() => left.splice(this.below(left.length), 1));
  }
}
