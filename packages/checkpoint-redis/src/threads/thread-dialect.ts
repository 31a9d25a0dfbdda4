import { SaverError } from "@perdure/checkpoint";
import type { Dialect } from "../server/batcher.ts";
import { defineProgram } from "../server/script.ts";
import { READ_ENTRIES_LUA, WRITE_ENTRIES_LUA } from "./lua/entries.ts";
import { READS_LUA } from "./lua/reads.ts";
import { SAVE_LUA, STATE_LUA } from "./lua/state.ts";
import { WRITES_LUA } from "./lua/writes.ts";

export const THREAD_DIALECT: Dialect = {
  errors: SaverError,
  binary: false,
  program: defineProgram({
    kind: "threads",
    sets: ["due", "index"],
    shared: STATE_LUA,
    reads: READS_LUA + READ_ENTRIES_LUA,
    writes: SAVE_LUA + WRITE_ENTRIES_LUA + WRITES_LUA,
  }),
};
