/** Shows a value in an error message, briefly. */
export function describe(value: unknown): string {
  if (typeof value === "string") {
    return value.length > 80 ? `a string of ${value.length} characters` : JSON.stringify(value);
  }
  if (typeof value === "function" || typeof value === "bigint") return `a ${typeof value}`;
  if (Object(value) !== value) return String(value);
  if (isPlainArray(value)) return `an array of ${value.length} items`;
  return isPlainObject(value)
    ? "an object"
    : `an instance of ${Object(value).constructor?.name || "a class"}`;
}

/** Counts prototypes, because an object from another realm has another `Object.prototype`. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** In every realm `Array.prototype` is itself an array, and a subclass's prototype is not. */
export function isPlainArray(value: unknown): value is unknown[] {
  return Array.isArray(value) && Array.isArray(Object.getPrototypeOf(value));
}
