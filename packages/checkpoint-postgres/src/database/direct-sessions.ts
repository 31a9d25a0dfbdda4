import { createHash } from "node:crypto";
import type { PoolClient } from "pg";

const direct = new WeakMap<PoolClient, boolean>();

/**
 * Whether a connection has one server session to itself, so that what it prepares or listens to stays with it.
 * A pooler greets its clients with a process id of its own making. `ask` runs the one query that this needs.
 */
export async function isDirect(
  client: PoolClient,
  ask: (text: string) => Promise<unknown[][]>,
): Promise<boolean> {
  if (!direct.has(client)) {
    const [[pid] = []] = await ask("SELECT pg_backend_pid()");
    direct.set(client, Number(pid) === (client as { processID?: number }).processID);
  }
  return direct.get(client) === true;
}

/** A statement that calls a function, with a name that no other text has, whoever shares the pool. */
export interface FunctionCall {
  readonly text: string;
  readonly name: string;
}

export function functionCall(qualifiedName: string, argumentCount: number): FunctionCall {
  const placeholders = Array.from({ length: argumentCount }, (_, at) => `$${at + 1}`);
  const text = `SELECT * FROM ${qualifiedName}(${placeholders})`;
  return { text, name: `perdure_${createHash("sha256").update(text).digest("hex").slice(0, 32)}` };
}
