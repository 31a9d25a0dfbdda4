import { BackedStore, type StoreOptions } from "@perdure/checkpoint";
import { MemoryBackend } from "./memory-backend.ts";

/** A store that keeps its items in this process, until they are deleted or expire or the process ends. */
export class InMemoryStore extends BackedStore {
  constructor(options?: StoreOptions) {
    super(new MemoryBackend(), options);
  }
}
