/** Each vector as its length and its numbers, four bytes each, little-endian. */
export function encodeVectors(vectors: readonly Float32Array[]): Buffer {
  const bytes = Buffer.alloc(vectors.reduce((total, vector) => total + 4 + vector.byteLength, 0));
  let at = 0;
  for (const vector of vectors) {
    at = bytes.writeUInt32LE(vector.length, at);
    for (const value of vector) at = bytes.writeFloatLE(value, at);
  }
  return bytes;
}

export function decodeVectors(bytes: Buffer): Float32Array[] {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const vectors: Float32Array[] = [];
  for (let at = 0; at < bytes.length; ) {
    const vector = new Float32Array(view.getUint32(at, true));
    at += 4;
    for (let place = 0; place < vector.length; place++, at += 4) vector[place] = view.getFloat32(at, true);
    vectors.push(vector);
  }
  return vectors;
}
