import { FORMAT_VERSION, type UpkeepRecord } from "../log/records.ts";

/** A record that changes nothing. Entries and header fields are written by an append, which needs at least one. */
export const UPKEEP: string = JSON.stringify({ v: FORMAT_VERSION, t: "upkeep" } satisfies UpkeepRecord);
