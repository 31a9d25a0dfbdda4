import { describeSaver } from "@perdure/checkpoint-conformance";
import { MemorySaver } from "./memory-saver.ts";

describeSaver(
  "MemorySaver",
  () => {
    const saver = new MemorySaver();
    return { saver, peer: saver };
  },
  { lifecycle: false },
);
