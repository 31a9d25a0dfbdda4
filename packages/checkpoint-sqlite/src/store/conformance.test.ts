import { describeStore } from "@perdure/checkpoint-conformance";
import { onTestFinished, vi } from "vitest";
import { openHandle, scratchPath } from "../../test/scratch-files.ts";
import { SqliteStore } from "../index.ts";

const kinds = {
  "on a file": (path: string) => path,
  "on a handle that defaults to BigInts": (path: string) => openHandle(path).defaultSafeIntegers(),
};

for (const [kind, source] of Object.entries(kinds)) {
  describeStore(`SqliteStore ${kind}`, (options) => {
    const path = scratchPath();
    vi.useFakeTimers({ toFake: ["Date"], shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    return {
      store: new SqliteStore(source(path), options),
      peer: new SqliteStore(source(path), options),
      elapse: (ms) => void vi.setSystemTime(Date.now() + ms),
    };
  });
}
