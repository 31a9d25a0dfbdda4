/** Which of its calls' errors made code fail with `thrown`: the first that it wraps, else the last that it quotes, else -1. */
export function culpritOf(thrown: unknown, errors: readonly unknown[]): number {
  const wrapped = errors.findIndex((error) => wraps(thrown, error));
  return wrapped >= 0 ? wrapped : errors.findLastIndex((error) => quotes(thrown, error));
}

function wraps(thrown: unknown, error: unknown, depth = 0): boolean {
  const { cause, errors } = Object(thrown) as Partial<AggregateError>;
  const inner = depth < 8 ? [cause, ...(Array.isArray(errors) ? errors : [])] : [];
  return thrown === error || inner.some((each) => each !== undefined && wraps(each, error, depth + 1));
}

function quotes(thrown: unknown, error: unknown): boolean {
  const { message } = Object(error) as Partial<Error>;
  return Boolean(message) && String(Object(thrown).message).includes(message as string);
}
