// Most of these suites are meant to fail, so broken-adapters.test.ts runs them in a vitest of their own.
import { BackedStore } from "@perdure/checkpoint";
import { describeSaver, describeStore } from "@perdure/checkpoint-conformance";
import { MemorySaver } from "@perdure/checkpoint-memory";
import { BROKEN_SAVERS } from "./broken-savers.ts";
import { BROKEN_STORES } from "./broken-stores.ts";
import { MapBackend } from "./map-backend.ts";

for (const [fault, { Saver }] of Object.entries({ "is whole": { Saver: MemorySaver }, ...BROKEN_SAVERS })) {
  const open = () => {
    const saver = new Saver();
    return { saver, peer: saver };
  };
  describeSaver(`a saver that ${fault}`, open, { lifecycle: "end" in Saver.prototype });
}

for (const [fault, { Backend }] of Object.entries({
  "is whole": { Backend: MapBackend },
  ...BROKEN_STORES,
})) {
  describeStore(`a store that ${fault}`, (options) => {
    const backend = new Backend();
    const elapse = (ms) => {
      backend.elapsed += ms;
    };
    return { store: new BackedStore(backend, options), peer: new BackedStore(backend, options), elapse };
  });
}
