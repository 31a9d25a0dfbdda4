/** Turns texts into vectors, one for each, in order. */
export type EmbedFunction = (
  texts: string[],
) => readonly ArrayLike<number>[] | Promise<readonly ArrayLike<number>[]>;

/** An embedding model that treats documents and queries apart, as LangChain's do. */
export interface Embeddings {
  embedDocuments(texts: string[]): ReturnType<EmbedFunction>;
  embedQuery(text: string): ArrayLike<number> | Promise<ArrayLike<number>>;
}

/** Turns on search by meaning. */
export interface IndexConfig {
  /** How many numbers each vector has. */
  readonly dims: number;
  readonly embeddings: EmbedFunction | Embeddings;
  /** The paths to embed, such as `"title"` or `"parts[*].text"`. The default, `["$"]`, is the whole value. */
  readonly fields?: readonly string[];
}

/** How long items live. */
export interface TtlConfig {
  /** Minutes from a `put` that gives no `ttl` until the item expires. The default is never. */
  readonly defaultTtl?: number | null;
  /** Whether `get` and `search` restart the lifetime of the items that they return. The default is `false`. */
  readonly refreshOnRead?: boolean;
}

/** The options that every store takes. */
export interface StoreOptions {
  readonly index?: IndexConfig;
  readonly ttl?: TtlConfig;
}
