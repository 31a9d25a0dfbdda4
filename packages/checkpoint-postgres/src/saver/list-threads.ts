import { encodeText, type ListRequest, planListing, type ThreadPage, threadPage } from "@perdure/checkpoint";
import type { Database } from "../database/database.ts";
import { NOW } from "../database/define-function.ts";
import { Parameters } from "../database/parameters.ts";
import { FILTER_COLUMNS } from "./schema/tables.ts";
import { digest } from "./schema/thread-functions.ts";
import { threadFromRow } from "./thread-row.ts";

const TIME_COLUMNS = { createdAt: "created_at", updatedAt: "updated_at", dueAt: "due_at" };

/** Answers a `list`. Every order has an index that starts from the cursor, alone or after any one filter. */
export async function listThreads(database: Database, request: ListRequest): Promise<ThreadPage> {
  const { schema } = database;
  const listing = planListing(request);
  const values = new Parameters();
  const conditions = ["TRUE"];
  for (const column of FILTER_COLUMNS) {
    const value = request[column];
    if (value === undefined) continue;
    conditions.push(`t.${column} = ${values.add(typeof value === "string" ? encodeText(value) : value)}`);
  }
  if (request.updatedBefore !== undefined)
    conditions.push(`t.updated_at < ${values.add(request.updatedBefore)}`);
  // As a subquery the clock is read once, and can bound the index scan.
  if (request.due) conditions.push(`t.due_at <= (SELECT ${NOW})`);

  const [label, ...otherLabels] = listing.labels;
  // Joined on the number as well, the planner would expect hardly any row, and so fetch and sort all that match.
  const labelJoin =
    label &&
    `JOIN ${schema}.perdure_labels AS l
    ON l.thread_id = t.id AND l.label = ${digest(values.add(label))}`;
  if (otherLabels.length > 0) {
    conditions.push(
      `${values.add(otherLabels)}::text[] <@ ARRAY(SELECT value ->> 0 FROM jsonb_each(t.metadata))`,
    );
  }
  const time = TIME_COLUMNS[listing.order];
  const key =
    label && listing.order === "createdAt" ? ["l.created_at", "l.thread"] : [`t.${time}`, "t.number"];
  if (listing.after !== undefined) {
    const [afterTime, afterNumber] = listing.after.map((part) => values.add(part));
    conditions.push(`(${key}) ${listing.backward ? "<" : ">"} (${afterTime}, ${afterNumber})`);
  }
  const rows = await database.query<[string]>(
    `SELECT to_json(t) FROM ${schema}.perdure_threads AS t ${labelJoin ?? ""} WHERE ${conditions.join(" AND ")}
    ORDER BY ${key.map((column) => `${column} ${listing.backward ? "DESC" : "ASC"}`)} ${values.limit(listing.limit + 1)}`,
    values.all,
  );
  return threadPage(
    listing,
    rows.map(([json]) => threadFromRow(JSON.parse(json))),
  );
}
