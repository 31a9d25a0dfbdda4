import { once } from "node:events";
import { join } from "node:path";
import { freePort, LOOPBACK } from "./process/free-port.ts";
import { launch, printed, type RestartableServer } from "./process/launch.ts";
import { Sandbox } from "./process/sandbox.ts";
import { postgresFolder } from "./programs/server-programs.ts";

export interface PostgresOptions {
  /** Server settings, such as `{ fsync: "off" }`. The rest keep Postgres's defaults. */
  readonly settings?: Readonly<Record<string, string | number | boolean>>;
}

const INITDB = [
  "--pgdata=data",
  "--username=postgres",
  "--auth=trust",
  "--no-sync",
  "--encoding=UTF8",
  // Text sorts as in most deployed databases, not by bytes, so a query that counts on byte order shows.
  "--locale-provider=icu",
  "--icu-locale=en-US",
];

/** Starts an empty UTF-8 Postgres, with pgvector on offer if the machine has it. The URL is a superuser's. */
export async function startPostgres({ settings }: PostgresOptions = {}): Promise<RestartableServer> {
  const [bin, port] = await Promise.all([postgresFolder(), freePort()]);
  const all = { ...settings, port, listen_addresses: LOOPBACK, unix_socket_directories: "" };
  const sandbox = new Sandbox("postgres", "SIGQUIT");
  return sandbox.guard(async () => {
    const initdb = sandbox.spawn(join(bin, "initdb"), INITDB);
    await Promise.all([printed(initdb, /Success/), once(initdb, "exit")]);
    return launch(sandbox, {
      url: `postgres://postgres@${LOOPBACK}:${port}/postgres`,
      program: join(bin, "postgres"),
      args: ["-D", "data", ...Object.entries(all).flatMap(([name, value]) => ["-c", `${name}=${value}`])],
      ready: /database system is ready to accept connections/,
      shutdownSignal: "SIGINT",
    });
  });
}
