/** A subgraph's write on its way into the parent's state. */
export class Relayed {
  readonly value: unknown;
  readonly overwrite: boolean;
  /** It has passed the very schema that the parent would parse it with, whose transforms must not run twice. */
  readonly checked: boolean;
  readonly origin: string | undefined;

  constructor(value: unknown, overwrite: boolean, checked: boolean, origin: string | undefined) {
    this.value = value;
    this.overwrite = overwrite;
    this.checked = checked;
    this.origin = origin;
  }
}
