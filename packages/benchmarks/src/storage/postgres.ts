import { randomBytes } from "node:crypto";
import type { Saver } from "@perdure/core";
import { startPostgres } from "@perdure/test-servers";
import { Client } from "pg";
import type { Side } from "../libraries/library.ts";
import { type Connection, lastingStore, type Storage } from "./storage.ts";

const CONNECT: Record<Side, (url: string, schema: string) => Promise<Connection>> = {
  async perdure(url, schema) {
    const { PostgresSaver } = await import("@perdure/checkpoint-postgres");
    const saver = PostgresSaver.fromConnString(url, { schema });
    await saver.setup();
    return { saver, close: () => saver.end() };
  },
  async langgraph(url, schema) {
    const { PostgresSaver } = await import("@langchain/langgraph-checkpoint-postgres");
    const saver = PostgresSaver.fromConnString(url, { schema });
    await saver.setup();
    return { saver: saver as unknown as Saver, close: () => saver.end() };
  },
};

/** The name of a schema that is not there yet. */
export function newSchemaName(): string {
  return `bench_${randomBytes(6).toString("hex")}`;
}

/** Drops a schema, and gives the bytes that its tables and indexes took. */
export async function dropSchema(url: string, schema: string): Promise<number> {
  const client = new Client(url);
  await client.connect();
  const { rows } = await client.query(
    "SELECT sum(pg_total_relation_size(oid)) AS bytes FROM pg_class WHERE relkind = 'r' AND relnamespace = $1::regnamespace",
    [schema],
  );
  await client.query(`DROP SCHEMA ${schema} CASCADE`);
  await client.end();
  return Number(rows[0].bytes);
}

export const postgres: Storage = {
  title: "Postgres",
  startServer: () => startPostgres(),
  async create(side, url) {
    const schema = newSchemaName();
    return {
      ...lastingStore(
        () => CONNECT[side](url, schema),
        () => dropSchema(url, schema),
      ),
      async settle() {
        const client = new Client(url);
        await client.connect();
        for (const command of ["VACUUM ANALYZE", "CHECKPOINT"]) await client.query(command);
        await client.end();
      },
    };
  },
};
