import { endianness } from "node:os";

const FLOAT_BYTES = 4;

/** The vectors end to end, as little-endian floats whatever the machine. */
export function packVectors(vectors: readonly Float32Array[]): Buffer | null {
  if (vectors.length === 0) return null;
  const parts = vectors.map(
    ({ buffer, byteOffset, byteLength }) => new Uint8Array(buffer, byteOffset, byteLength),
  );
  return inFileOrder(Buffer.concat(parts));
}

/** Undoes `packVectors`. */
export function unpackVectors(bytes: Buffer | null, dims: number): Float32Array[] {
  if (bytes === null) return [];
  // A copy, as floats must start at a multiple of their size.
  const floats = new Float32Array(bytes.length / FLOAT_BYTES);
  const view = Buffer.from(floats.buffer);
  bytes.copy(view);
  inFileOrder(view);
  return Array.from({ length: floats.length / dims }, (_, at) => floats.subarray(at * dims, (at + 1) * dims));
}

function inFileOrder(bytes: Buffer): Buffer {
  return endianness() === "LE" ? bytes : bytes.swap32();
}
