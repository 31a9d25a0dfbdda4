import { checkOptionNames, invalidOption } from "./argument-checks.ts";
import { type FieldPath, parseFieldPaths } from "./field-path.ts";
import { refusal } from "./store-error.ts";
import type { Embeddings, IndexConfig } from "./store-options.ts";

/** Calls the user's embedding model, and checks what it gives. */
export class Embedder {
  /** What a `put` embeds unless it names other paths. */
  readonly fields: readonly FieldPath[];
  readonly #dims: number;
  readonly #model: IndexConfig["embeddings"];

  constructor(config: IndexConfig) {
    checkOptionNames("index", config, ["dims", "embeddings", "fields"]);
    const { dims, embeddings, fields = ["$"] } = config;
    if (!Number.isSafeInteger(dims) || dims < 1)
      throw invalidOption("dims", "a whole number, 1 or more", dims);
    if (typeof embeddings !== "function" && !isEmbeddings(embeddings)) {
      throw invalidOption(
        "embeddings",
        "a function, or an object with embedDocuments and embedQuery",
        embeddings,
      );
    }
    this.fields = parseFieldPaths("fields", fields);
    this.#dims = dims;
    this.#model = embeddings;
  }

  /** The vector of each distinct text, from at most one call to the model. */
  async documents(texts: readonly string[]): Promise<Map<string, Float32Array>> {
    const distinct = [...new Set(texts)];
    if (distinct.length === 0) return new Map();
    const model = this.#model;
    // The model gets a list of its own, which it may use up.
    const vectors = await (typeof model === "function"
      ? model([...distinct])
      : model.embedDocuments([...distinct]));
    if (!Array.isArray(vectors) || vectors.length !== distinct.length) {
      const expected = `an array of ${distinct.length} vectors, one for each text`;
      throw refusal("INVALID_EMBEDDING", "The embedding model's result", expected, vectors);
    }
    return new Map(distinct.map((text, at) => [text, this.#readVector(vectors[at])]));
  }

  async query(text: string): Promise<Float32Array> {
    if (typeof this.#model !== "function") return this.#readVector(await this.#model.embedQuery(text));
    return (await this.documents([text])).get(text) as Float32Array;
  }

  /** Rounds to 32 bits, as vector databases do, so that every backend ranks the same numbers. */
  #readVector(given: ArrayLike<number>): Float32Array {
    if (given?.length !== this.#dims) {
      throw refusal("INVALID_EMBEDDING", "A vector's length", `${this.#dims}, as "dims" says`, given?.length);
    }
    return Float32Array.from(given, (number, at) => {
      if (typeof number === "number" && Number.isFinite(Math.fround(number))) return number;
      throw refusal("INVALID_EMBEDDING", `The number vector[${at}]`, "a finite 32-bit float", number);
    });
  }
}

function isEmbeddings(model: Partial<Embeddings> | undefined): boolean {
  return typeof model?.embedDocuments === "function" && typeof model.embedQuery === "function";
}
