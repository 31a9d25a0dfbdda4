import type { Part } from "../database/setup-sql.ts";
import { readFunctions } from "./read-functions.ts";
import { writeFunctions } from "./write-functions.ts";

function tables(schema: string): string[] {
  return [
    `CREATE SEQUENCE ${schema}.perdure_store_ids`,
    // The value is text, since jsonb refuses some strings and reorders keys. The vectors lie end to end in an
    // array of floats, which needs no extension and which pgvector can read whenever it is installed.
    `CREATE TABLE ${schema}.perdure_store_items (
  id bigint PRIMARY KEY,
  created_at bigint NOT NULL,
  updated_at bigint NOT NULL,
  ttl_ms bigint,
  expires_at bigint,
  dims integer NOT NULL,
  vector_count integer NOT NULL,
  address text COLLATE "C" NOT NULL UNIQUE,
  long_address text,
  scopes text[] COLLATE "C" NOT NULL,
  value text COLLATE "C" NOT NULL,
  vectors real[]
)`,
    `ALTER TABLE ${schema}.perdure_store_items ALTER vectors SET STORAGE EXTERNAL`,
    `CREATE INDEX perdure_store_items_by_expiry ON ${schema}.perdure_store_items (expires_at)
  WHERE expires_at IS NOT NULL`,
    // An item is listed under every prefix of its namespace, so a scan reads one range that is already in order.
    `CREATE TABLE ${schema}.perdure_store_scopes (
  scope text COLLATE "C",
  item bigint,
  PRIMARY KEY (scope, item)
)`,
  ];
}

export const STORE_PART: Part = {
  name: "store",
  migrations: [(schema) => [...tables(schema), ...writeFunctions(schema), ...readFunctions(schema)]],
};
