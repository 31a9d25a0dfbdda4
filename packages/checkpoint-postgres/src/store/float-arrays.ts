/** pgvector sums squares in 32-bit floats, which hold them while a vector's largest number is within 2^±this. */
const SAFE_EXPONENT = 40;

/** In the binary form of a `real[]`, each float follows its length. */
const ELEMENT_BYTES = 8;
const FLOAT_BYTES = 4;

/** The vectors end to end, as the text of a `real[]`. */
export function formatVectors(vectors: readonly Float32Array[]): string | null {
  return vectors.length === 0 ? null : `{${vectors.map((vector) => withinRange(vector).join()).join()}}`;
}

/** Scales a huge or tiny vector by a power of two, which leaves its cosines as they are. */
function withinRange(vector: Float32Array): Float32Array {
  const largest = vector.reduce((most, number) => Math.max(most, Math.abs(number)), 0);
  const exponent = largest === 0 ? 0 : Math.round(Math.log2(largest));
  return Math.abs(exponent) <= SAFE_EXPONENT ? vector : vector.map((number) => number * 2 ** -exponent);
}

/** Reads what `array_send` gave, in base64. The elements are at its end, after a header. */
export function parseVectors(base64: string, count: number, dims: number): Float32Array[] {
  const bytes = Buffer.from(base64, "base64");
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let offset = bytes.length - count * dims * ELEMENT_BYTES + FLOAT_BYTES;
  return Array.from({ length: count }, () => {
    const vector = new Float32Array(dims);
    for (let at = 0; at < dims; at++, offset += ELEMENT_BYTES) vector[at] = view.getFloat32(offset);
    return vector;
  });
}
