const BRAND = Symbol.for("perdure.error");

/** The base of every error that Perdure raises. Its message names the place and the fix. */
export class PerdureError<Code extends string = string> extends Error {
  override name = "PerdureError";
  /** Stable across releases, unlike the message. */
  readonly code: Code;

  constructor(code: Code, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }

  static {
    Object.defineProperty(PerdureError.prototype, BRAND, { value: true });
  }
}

/** Tells a Perdure error, optionally of one code, even if another copy of the package raised it. */
export function isPerdureError<Code extends string = string>(
  error: unknown,
  code?: Code,
): error is PerdureError<Code> {
  if (typeof error !== "object" || error === null || !(BRAND in error)) return false;
  return code === undefined || (error as unknown as PerdureError).code === code;
}
