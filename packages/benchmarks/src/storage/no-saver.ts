import type { Storage } from "./storage.ts";

export const noSaver: Storage = {
  title: "No saver",
  create: async () => ({ open: async () => undefined, destroy: async () => undefined }),
};
