import { randomUUID } from "node:crypto";
import { postgresUrl } from "@perdure/test-servers";
import { Client } from "pg";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { PostgresStore, type PostgresStoreOptions } from "../src/index.ts";

/** Runs SQL on a connection of its own, and gives the rows. */
export async function runSql(url: string, text: string, values?: unknown[]) {
  const client = new Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** Gives the URL of a database that lasts as long as the tests of the enclosing block. */
export function scratchDatabase(): () => string {
  const name = `store_${randomUUID().replaceAll("-", "")}`;
  const url = () => Object.assign(new URL(postgresUrl()), { pathname: `/${name}` }).href;
  beforeAll(async () => {
    await runSql(postgresUrl(), `CREATE DATABASE ${name}`);
  });
  afterAll(() => runSql(postgresUrl(), `DROP DATABASE ${name} WITH (FORCE)`));
  return url;
}

/** A store that is stopped after the test. */
export function openStore(
  source: ConstructorParameters<typeof PostgresStore>[0],
  options: PostgresStoreOptions,
) {
  const store = new PostgresStore(source, options);
  onTestFinished(() => store.stop());
  return store;
}
