import { escapeIdentifier, escapeLiteral } from "pg";

/** The tables and functions of the saver, or those of the store. Each part has a version of its own. */
export interface Part {
  readonly name: string;
  /** For each version from 1 on, the statements that lead to it, given the quoted schema. Released ones never change. */
  readonly migrations: readonly ((schema: string) => readonly string[])[];
}

/** Quotes code, which may hold the schema's name and so any text. */
export function quoteCode(code: string): string {
  let tag = "$perdure$";
  while (code.includes(tag)) tag = `${tag.slice(0, -1)}_$`;
  return `${tag}\n${code}\n${tag}`;
}

/** One statement that brings a part up to date. It is safe to repeat, and to run from many sessions at once. */
export function setupSql(part: Part, schemaName: string): string {
  const schema = escapeIdentifier(schemaName);
  const [schemaText, partText] = [escapeLiteral(schemaName), escapeLiteral(part.name)];
  const steps = part.migrations.map(
    (statements, from) => `IF NOT EXISTS (
  SELECT FROM ${schema}.perdure_schema WHERE part = ${partText} AND version > ${from}
) THEN
${statements(schema).join(";\n")};
INSERT INTO ${schema}.perdure_schema VALUES (${partText}, ${from + 1})
  ON CONFLICT (part) DO UPDATE SET version = excluded.version;
END IF;`,
  );
  // IF NOT EXISTS on the statements themselves would ask for the right to create even what is there.
  return `DO ${quoteCode(`BEGIN
PERFORM pg_advisory_xact_lock(hashtext('perdure setup'), hashtext(${schemaText}));
IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = ${schemaText}) THEN
  CREATE SCHEMA ${schema};
END IF;
IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = ${schemaText} AND tablename = 'perdure_schema') THEN
  CREATE TABLE ${schema}.perdure_schema (part varchar(63) PRIMARY KEY, version integer NOT NULL);
END IF;
${steps.join("\n")}
END`)};\n`;
}
