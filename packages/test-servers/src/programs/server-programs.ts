import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { fromDebian } from "./apt.ts";
import { fromCondaForge } from "./conda.ts";
import { findPrograms } from "./find-program.ts";
import { requireProgram } from "./require-program.ts";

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

/** The folder that has `initdb` and `postgres`. */
export function postgresFolder(): Promise<string> {
  return requireProgram({
    title: "Postgres with pgvector",
    find: (folders) =>
      findPrograms("postgres", [...debianPostgresFolders(), ...folders])
        .map((path) => dirname(realpathSync(path)))
        .find(hasPgvector),
    // Debian has pgvector from version 13 on.
    installers: [fromCondaForge("postgres", "postgresql", "pgvector"), fromDebian("postgresql-17-pgvector")],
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
