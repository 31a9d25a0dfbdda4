import type { Saver } from "@perdure/core";
import type { Storage } from "./storage.ts";

export const memory: Storage = {
  title: "Memory",
  async create(side) {
    const { MemorySaver } =
      side === "perdure" ? await import("@perdure/checkpoint-memory") : await import("@langchain/langgraph");
    const saver = new MemorySaver() as Saver;
    return { open: async () => saver, destroy: async () => undefined };
  },
};
