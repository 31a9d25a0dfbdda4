import {
  decodeText,
  encodeText,
  type ItemAddress,
  type Namespace,
  type StoredItem,
} from "@perdure/checkpoint";

/** An item as a script gives it. */
export type ItemReply = [
  address: Buffer,
  json: Buffer,
  createdAt: Buffer,
  updatedAt: Buffer,
  vectors: Buffer,
];

/** Ends each label. Encoded text holds no control character. */
const LABEL_END = "\x1f";

export function encodePath(namespace: Namespace): string {
  return namespace.map((label) => encodeText(label) + LABEL_END).join("");
}

export function decodePath(path: Buffer): string[] {
  return splitAddress(path).slice(0, -1);
}

export function encodeAddress({ namespace, key }: ItemAddress): string {
  return encodePath(namespace) + encodeText(key);
}

export function decodeItem([address, json, createdAt, updatedAt, vectors]: ItemReply): StoredItem {
  const namespace = splitAddress(address);
  return {
    key: namespace.pop() as string,
    namespace,
    json: json.toString(),
    vectors: decodeVectors(vectors),
    createdAt: Number(createdAt.toString()),
    updatedAt: Number(updatedAt.toString()),
  };
}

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

function decodeVectors(bytes: Buffer): Float32Array[] {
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

function splitAddress(address: Buffer): string[] {
  return address.toString().split(LABEL_END).map(decodeText);
}
