import { MapBackend } from "./map-backend.ts";

/** Backends with one fault each, and cases of the kit that must fail for it. */
export const BROKEN_STORES = {
  "matches namespaces by the start of their text": {
    fails: [
      "a search matches whole labels, and gives the oldest first",
      "awkward labels are matched as text",
    ],
    Backend: class extends MapBackend {
      isUnder(namespace, prefix) {
        return JSON.stringify(namespace).startsWith(JSON.stringify(prefix).replace(/"?]$/, ""));
      }
    },
  },
  "joins labels and keys with a colon": {
    fails: ["no character joins two labels, or a label and a key"],
    Backend: class extends MapBackend {
      idOf({ namespace, key }) {
        return [...namespace, key].join(":");
      }
    },
  },
  "indexes only the start of a long namespace": {
    fails: ["the longest namespaces are told apart by their last character"],
    Backend: class extends MapBackend {
      idOf({ namespace, key }) {
        return JSON.stringify([JSON.stringify(namespace).slice(0, 8000), key]);
      }
    },
  },
  "sends keys as UTF-8, which has no lone surrogates": {
    fails: ["tells awkward keys apart"],
    Backend: class extends MapBackend {
      idOf({ namespace, key }) {
        return super.idOf({ namespace, key: key.toWellFormed() });
      }
    },
  },
  "replaces an item by deleting it first": {
    fails: ["a put replaces the value, and keeps the creation time and the place"],
    Backend: class extends MapBackend {
      write(writes) {
        for (const write of writes) this.rows.delete(this.idOf(write));
        return super.write(writes);
      }
    },
  },
  "keeps old vectors when a put has none": {
    fails: ["no vector outlives the value that it came from"],
    Backend: class extends MapBackend {
      write(writes) {
        const vectorsOf = (write) =>
          (write.vectors.length ? write : this.rows.get(this.idOf(write)))?.vectors;
        return super.write(writes.map((write) => ({ ...write, vectors: vectorsOf(write) ?? [] })));
      }
    },
  },
  "writes back what it read a moment ago": {
    fails: ["racing puts to different keys all hold"],
    Backend: class extends MapBackend {
      async write(writes) {
        this.rows = await new Map(this.rows);
        return super.write(writes);
      }
    },
  },
  "never expires an item": {
    fails: [
      "an expired item is absent everywhere, and reading does not keep it",
      "a sweep frees all that has expired, and nothing else",
    ],
    Backend: class extends MapBackend {
      write(writes) {
        return super.write(writes.map((write) => ({ ...write, ttlMs: null })));
      }
    },
  },
};
