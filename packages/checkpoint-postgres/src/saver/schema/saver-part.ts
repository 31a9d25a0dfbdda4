import type { Part } from "../../database/setup-sql.ts";
import { appendFunctions } from "./append-functions.ts";
import { batchFunctions } from "./batch-functions.ts";
import { publishFunction } from "./message-function.ts";
import { findEntriesFunction, readFunctions } from "./read-functions.ts";
import { tables } from "./tables.ts";
import { threadFunctions } from "./thread-functions.ts";

/**
 * The saver's tables and functions. A change to them is a further migration. Each function locks its threads' rows
 * in the order of their ids, and touches nothing of a thread before that. So no two calls can deadlock.
 */
export const SAVER_PART: Part = {
  name: "saver",
  migrations: [
    (schema) => [
      ...tables(schema),
      ...threadFunctions(schema),
      ...batchFunctions(schema),
      ...appendFunctions(schema),
      ...readFunctions(schema),
      findEntriesFunction(schema),
      publishFunction(schema),
    ],
  ],
};
