import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { fromDebian } from "./apt.ts";
import { fromCondaForge } from "./conda.ts";
import { findPrograms } from "./find-program.ts";
import { type Requirement, requireProgram } from "./require-program.ts";

const DEBIAN_POSTGRES = "/usr/lib/postgresql";

const outputOf = (program: string, flag: string) =>
  spawnSync(program, [flag], { encoding: "utf8" }).stdout?.trim() ?? "";

function debianPostgresFolders(): string[] {
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES) : [];
  return versions.map((version) => join(DEBIAN_POSTGRES, version, "bin"));
}

function hasPgvector(bin: string): boolean {
  return existsSync(join(outputOf(join(bin, "pg_config"), "--sharedir"), "extension", "vector.control"));
}

const POSTGRES_FROM_CONDA = fromCondaForge("postgres", "postgresql", "pgvector");

/** The folders that have `initdb` and `postgres`, of version 15 or later. */
function postgresFolders(folders: string[]): string[] {
  return findPrograms("postgres", [...debianPostgresFolders(), ...folders])
    .filter((path) => Number(/\) (\d+)/.exec(outputOf(path, "--version"))?.[1]) >= 15)
    .map((path) => dirname(realpathSync(path)));
}

/** What the tests of search by meaning need. The others do with any Postgres. */
export const PGVECTOR: Requirement = {
  title: "Postgres with pgvector",
  find: (folders) => postgresFolders(folders).find(hasPgvector),
  // Debian has pgvector from version 13 on.
  installers: [POSTGRES_FROM_CONDA, fromDebian("postgresql-17-pgvector")],
};

/** The folder of a Postgres: one with pgvector, if there is one. */
export function postgresFolder(): Promise<string> {
  return requireProgram({
    title: "Postgres 15 or later",
    find: (folders) => PGVECTOR.find(folders) ?? postgresFolders(folders)[0],
    installers: [POSTGRES_FROM_CONDA, fromDebian("postgresql")],
  });
}

export function pgBouncerProgram(): Promise<string> {
  return requireProgram({
    title: "PgBouncer",
    find: (folders) => findPrograms("pgbouncer", folders)[0],
    installers: [fromDebian("pgbouncer")],
  });
}

export function redisProgram(): Promise<string> {
  const major = (path: string) => Number(/ v=(\d+)/.exec(outputOf(path, "--version"))?.[1]);
  return requireProgram({
    title: "Redis 7 or later",
    find: (folders) => findPrograms("redis-server", folders).find((path) => major(path) >= 7),
    // 7 is the oldest version that Perdure supports, so it is the one to test on.
    installers: [fromDebian("redis-server"), fromCondaForge("redis", "redis-server=7")],
  });
}

export function valkeyProgram(): Promise<string> {
  return requireProgram({
    title: "Valkey",
    find: (folders) => findPrograms("valkey-server", folders)[0],
    installers: [fromCondaForge("valkey", "valkey-server"), fromDebian("valkey-server")],
  });
}
