import type { Layout } from "./layout.ts";
import type { Statements } from "./statements.ts";
import { damaged, storageError } from "./storage-errors.ts";

const OWN_FILE = "It was left as it is. Give Perdure a file of its own.";

/**
 * Whether the database has the layout's tables. Only reads, and throws if it must not be used. A file that was
 * named by its path may be the wrong one, so it is also refused if it plainly belongs to another program.
 */
export function hasSchema(sql: Statements, layout: Layout, byPath: boolean): boolean {
  const { name: file } = sql.database;
  const objects = new Map(sql.rows<[string, string]>("SELECT lower(name), sql FROM sqlite_schema").all());
  const ours = layout.statements.map((statement) => ({
    statement,
    name: statement.match(/perdure_\w+/)?.[0] ?? "",
  }));

  if (!ours.some(({ name }) => objects.has(name))) {
    const owner = byPath ? otherOwner(sql, objects) : undefined;
    if (owner !== undefined) throw storageError("STORAGE_FOREIGN", file, `${owner}. ${OWN_FILE}`);
    // Key prefixes are matched as ranges of UTF-8 bytes.
    if (sql.values("PRAGMA encoding").get() !== "UTF-8") {
      throw storageError(
        "STORAGE_FOREIGN",
        file,
        `stores text as UTF-16, and Perdure needs UTF-8. ${OWN_FILE}`,
      );
    }
    return false;
  }

  const version = /\bversion\b/.test(objects.get(layout.versionTable) ?? "")
    ? sql.values(`SELECT max(version) FROM ${layout.versionTable}`).get()
    : undefined;
  if (typeof version === "number" && version > layout.version) {
    const problem = `has schema version ${version}, and this release knows only up to ${layout.version}.`;
    throw storageError("STORAGE_TOO_NEW", file, `${problem} Upgrade @perdure/checkpoint-sqlite.`);
  }
  for (const { name, statement } of ours) {
    const found = objects.get(name);
    if (found === undefined ? version === layout.version : found !== statement) {
      if (found === undefined) throw damaged(file, `${name} is missing`);
      throw storageError(
        "STORAGE_FOREIGN",
        file,
        `has a ${name} that is not as Perdure makes it. ${OWN_FILE}`,
      );
    }
  }
  if (version !== layout.version) throw damaged(file, "its schema version is missing");
  return true;
}

function otherOwner(sql: Statements, objects: ReadonlyMap<string, string>): string | undefined {
  // The saver and the store each accept a file that the other is in.
  if (objects.has("perdure_schema") || objects.has("perdure_store_schema")) return undefined;
  if (objects.has("writes") && objects.get("checkpoints")?.includes("checkpoint_ns")) {
    return "holds LangGraph's checkpoints, which Perdure cannot continue";
  }
  const application = sql.values<number>("PRAGMA application_id").get();
  return application === 0 ? undefined : `is marked as another program's (application_id ${application})`;
}
