import type { DBOS } from "@dbos-inc/dbos-sdk";
import { dropSchema, newSchemaName } from "../storage/postgres.ts";

/** The peer for what LangGraph.js does not make durable. */
export type Dbos = typeof DBOS;

/** Runs DBOS on a new schema for the length of `use`. Workflows must be registered before, in `register`. */
export async function withDbos<Registered, Result>(
  url: string,
  register: (dbos: Dbos) => Registered,
  use: (registered: Registered) => Promise<Result>,
): Promise<Result> {
  const { DBOS: dbos } = await import("@dbos-inc/dbos-sdk");
  const schema = newSchemaName();
  dbos.setConfig({
    name: "bench",
    systemDatabaseUrl: url,
    systemDatabaseSchemaName: schema,
    logLevel: "error",
    runAdminServer: false,
  });
  const registered = register(dbos);
  await dbos.launch();
  try {
    return await use(registered);
  } finally {
    await dbos.shutdown({ deregister: true });
    await dropSchema(url, schema);
  }
}
