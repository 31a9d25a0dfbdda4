// Taken now, so that a test's fake timers do not hold runs up.
const defer: (callback: () => void) => unknown = globalThis.setImmediate ?? setTimeout;

/** Resolves in the event loop's next turn, after every promise that is ready now has run its course. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => defer(resolve));
}
