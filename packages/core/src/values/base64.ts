export function encodeBase64(bytes: Uint8Array): string {
  let binary = "";
  // In slices, as a call takes only so many arguments.
  for (let at = 0; at < bytes.length; at += 8192)
    binary += Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + 8192));
  return btoa(binary);
}

/** Throws for text that is not Base64. */
export function decodeBase64(text: string): Uint8Array<ArrayBuffer> {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}
