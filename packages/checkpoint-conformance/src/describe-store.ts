import type { StoreOptions } from "@perdure/checkpoint";
import { describe, it } from "vitest";
import { batchCases } from "./store-cases/batches.ts";
import { expiryCases } from "./store-cases/expiry.ts";
import { filterCases } from "./store-cases/filters.ts";
import { itemCases } from "./store-cases/items.ts";
import { meaningCases } from "./store-cases/meaning.ts";
import { namespaceCases } from "./store-cases/namespaces.ts";
import { raceCases } from "./store-cases/races.ts";
import { refusalCases } from "./store-cases/refusals.ts";
import type { DeclareStoreCase, StoreFixture } from "./store-fixture.ts";

const SECTIONS = {
  items: itemCases,
  "namespaces and paging": namespaceCases,
  filters: filterCases,
  batches: batchCases,
  races: raceCases,
  expiry: expiryCases,
  "search by meaning": meaningCases,
  refusals: refusalCases,
};

/**
 * Declares the vitest tests of the store contract. `open` is called once for each, and gives stores on empty
 * storage, made with the options that it is passed. The suite starts and stops them.
 *
 * ```ts
 * describeStore("MyStore", (options) => {
 *   const store = new MyStore(options);
 *   return { store, peer: store };
 * });
 * ```
 */
export function describeStore(
  name: string,
  open: (options: StoreOptions) => StoreFixture | Promise<StoreFixture>,
): void {
  const test: DeclareStoreCase = (title, run, options = {}) => {
    it(title, { timeout: 60_000 }, async ({ onTestFinished }) => {
      const { store, peer, elapse = sleep, close } = await open(options);
      onTestFinished(async () => {
        try {
          await Promise.all([store.stop(), peer.stop()]);
        } finally {
          await close?.();
        }
      });
      await Promise.all([store.start(), peer.start()]);
      await run({ store, peer, elapse });
    });
  };
  describe(name, () => {
    for (const [title, cases] of Object.entries(SECTIONS)) describe(title, () => cases(test));
  });
}

function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
