export { MemorySaver } from "./memory-saver.ts";
