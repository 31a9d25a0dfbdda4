import { randomUUID } from "node:crypto";
import { postgresUrl } from "@perdure/test-servers";
import { escapeIdentifier, Pool } from "pg";
import { onTestFinished } from "vitest";
import { PostgresSaver } from "../src/index.ts";

/** A pool that is ended with the test. */
export function openPool(url = postgresUrl(), config = {}) {
  const pool = new Pool({ connectionString: url, ...config });
  onTestFinished(() => (pool.ended ? undefined : pool.end()));
  return pool;
}

/** A start for a schema's name that needs every kind of quoting. */
export const AWKWARD = `S"'\\%I $1 `;

/** The name of a schema that is not there yet, and is dropped with the test. */
export function scratchSchema(start = "test", url = postgresUrl()) {
  const schema = `${start}_${randomUUID().slice(0, 13).replace("-", "")}`;
  const pool = openPool(url);
  onTestFinished(() => pool.query(`DROP SCHEMA IF EXISTS ${escapeIdentifier(schema)} CASCADE`));
  return schema;
}

/** A saver on a URL or a pool, which is ended with the test. */
export function openSaver(schema, source = postgresUrl(), options = {}) {
  const saver = new PostgresSaver(source, { schema, ...options });
  onTestFinished(() => saver.end());
  return saver;
}
