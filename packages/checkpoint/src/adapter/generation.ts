let prefix = "";
let count = 0;

/** A generation that no thread has had before. Only the first call in a process pays for randomness. */
export function newGeneration(): string {
  if (prefix === "") {
    const [high = 0, low = 0] = crypto.getRandomValues(new Uint32Array(2));
    prefix = `${high.toString(36)}-${low.toString(36)}-`;
  }
  return prefix + count++;
}
