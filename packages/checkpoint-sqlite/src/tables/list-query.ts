import {
  encodeText,
  type Listing,
  type ListRequest,
  planListing,
  type ThreadPage,
  threadPage,
} from "@perdure/checkpoint";
import { FILTER_COLUMNS } from "../database/schema.ts";
import { type Statements, sqlLimit } from "../database/statements.ts";
import { THREAD_COLUMNS, type ThreadRow, threadFromRow } from "./thread-table.ts";

const TIME_COLUMNS = { createdAt: "created_at", updatedAt: "updated_at", dueAt: "due_at" };

const HAS_LABELS = `NOT EXISTS (SELECT 1 FROM json_each(?) AS wanted WHERE NOT EXISTS (
  SELECT 1 FROM perdure_labels WHERE label = wanted.value AND created_at = t.created_at AND thread = t.number))`;

/** SQL with the values of its parameters. */
type Clause = readonly [text: string, ...values: unknown[]];

/** The index that a listing walks, and the columns by which that comes sorted. */
interface Walk {
  readonly from: Clause;
  readonly time: string;
  readonly number: string;
}

/** Answers a `list` by walking one index from the cursor on, and testing the other conditions on the way. */
export function listThreads(sql: Statements, request: ListRequest, now: number): ThreadPage {
  const listing = planListing(request);
  const { from, time, number } = chooseWalk(request, listing);
  const conditions: Clause[] = [["TRUE"]];
  for (const column of FILTER_COLUMNS) {
    const value = request[column];
    if (value === undefined) continue;
    conditions.push([`${column} = ?`, typeof value === "string" ? encodeText(value) : value]);
  }
  if (request.updatedBefore !== undefined) conditions.push(["updated_at < ?", request.updatedBefore]);
  if (request.due) conditions.push(["due_at <= ?", now]);
  if (listing.labels.length > 0) conditions.push([HAS_LABELS, JSON.stringify(listing.labels)]);
  if (listing.after !== undefined) {
    conditions.push([`(${time}, ${number}) ${listing.backward ? "<" : ">"} (?, ?)`, ...listing.after]);
  }

  const direction = listing.backward ? "DESC" : "ASC";
  const query = `SELECT ${THREAD_COLUMNS} FROM ${from[0]} WHERE ${conditions.map(([text]) => text).join(" AND ")}
    ORDER BY ${time} ${direction}, ${number} ${direction} LIMIT ?`;
  const values = [from, ...conditions].flatMap((clause) => clause.slice(1));
  const rows = sql.rows<ThreadRow>(query).all(values, sqlLimit(listing.limit + 1));
  const matches = rows.map((row) => threadFromRow(sql, row));
  return threadPage(listing, matches);
}

/** Names the index, because SQLite has no statistics to choose by and the user's `ANALYZE` must not sway it. */
function chooseWalk(request: ListRequest, { order, labels }: Listing): Walk {
  const time = TIME_COLUMNS[order];
  if (order !== "dueAt" && labels.length > 0) {
    const join = "perdure_labels AS l CROSS JOIN perdure_threads AS t ON t.number = l.thread AND l.label = ?";
    return {
      from: [join, labels[0]],
      time: order === "createdAt" ? `l.${time}` : `t.${time}`,
      number: "l.thread",
    };
  }
  const column = order === "dueAt" ? undefined : FILTER_COLUMNS.find((name) => request[name] !== undefined);
  const index = `perdure_threads_by_${column === undefined ? time : `${column}_${time}`}`;
  return { from: [`perdure_threads AS t INDEXED BY ${index}`], time: `t.${time}`, number: "t.number" };
}
