import { afterEach, beforeEach, describe } from "vitest";
import { backends } from "./backends.js";

export function onBackend(backend, title, define) {
  describe(`${title} (${backend.name})`, () => {
    const current = { address: undefined, savers: [] };
    beforeEach(async () => {
      current.address = await backend.create();
    });
    afterEach(async () => {
      await Promise.all(current.savers.splice(0).map(backend.disconnect));
      await backend.destroy(current.address);
    });
    const open = async () => {
      const saver = await backend.connect(current.address);
      current.savers.push(saver);
      return saver;
    };
    define(open, () => ({ backend: backend.name, address: current.address }));
  });
}

/**
 * Defines a suite once for each saver. Every test has an empty storage, and each `await open()` gives
 * another saver on it, which shares nothing else with the ones before.
 */
export function onEachSaver(title, define) {
  for (const backend of backends) onBackend(backend, title, define);
}

/** As `onEachSaver`, and once more with an `open` that gives no saver. */
export function withAndWithoutSaver(title, define) {
  describe(`${title} (no saver)`, () => define(async () => undefined));
  onEachSaver(title, define);
}

/** As `onEachSaver`, for storages that processes can share. `define` also gets `locate`, for `startProcess`. */
export function onEachSharedSaver(title, define) {
  for (const backend of backends) if (backend.shared) onBackend(backend, title, define);
}
