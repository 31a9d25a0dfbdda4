/** A promise, `opened`, that the test settles by calling `open`. */
export function gate() {
  const made = {};
  made.opened = new Promise((resolve) => {
    made.open = resolve;
  });
  return made;
}

/** A place where code waits: it awaits `wait()`, and the test awaits `reached` and later calls `release`. */
export function hold() {
  const [arrival, exit] = [gate(), gate()];
  return {
    reached: arrival.opened,
    release: exit.open,
    wait(value) {
      arrival.open(value);
      return exit.opened;
    },
  };
}

/** The error with which a promise rejects. */
export function rejection(promise) {
  return promise.then(
    () => Promise.reject(new Error("Expected a rejection, but the call succeeded.")),
    (error) => error,
  );
}

/** The error that a function throws. */
export function thrownBy(action) {
  try {
    action();
  } catch (error) {
    return error;
  }
  throw new Error("Expected an error, but the call succeeded.");
}

/** All the items of a stream, or of a promise of one. */
export async function collect(stream) {
  const items = [];
  for await (const item of await stream) items.push(item);
  return items;
}

/** Rejects with the signal's reason, as a well-behaved call to the outside world does. */
export function untilAborted(signal) {
  return new Promise((_, reject) => {
    if (signal.aborted) reject(signal.reason);
    signal.addEventListener("abort", () => reject(signal.reason), { once: true });
  });
}
