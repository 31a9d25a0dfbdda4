import { Client } from "pg";
import { commandsOf } from "./programs/require-program.ts";
import { PGVECTOR } from "./programs/server-programs.ts";

/** Fails, naming the commands to run, unless the server offers pgvector. Call it first in a test that needs that. */
export async function requirePgvector(url: string): Promise<void> {
  const client = new Client(url);
  await client.connect();
  const { rowCount } = await client
    .query("SELECT FROM pg_available_extensions WHERE name = 'vector'")
    .finally(() => client.end());
  if (rowCount === 0) {
    throw new Error(
      `This test needs pgvector, which its Postgres lacks. Run ${commandsOf(PGVECTOR.installers)}.`,
    );
  }
}
