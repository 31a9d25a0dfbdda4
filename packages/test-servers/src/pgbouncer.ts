import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Client } from "pg";
import { freePort, LOOPBACK } from "./process/free-port.ts";
import { launch, type Server } from "./process/launch.ts";
import { Sandbox } from "./process/sandbox.ts";
import { pgBouncerProgram } from "./programs/server-programs.ts";
import { atLoopback } from "./url.ts";

function configuration(postgresUrl: string, listenPort: number): string {
  const { host, port, user, password } = new Client(postgresUrl);
  const target = Object.entries({ host, port, user, password })
    .filter(([, value]) => value)
    .map(([name, value]) => `${name}='${String(value).replaceAll("'", "''")}'`);
  // Round robin moves a client among the server connections, so anything kept in a session shows at once.
  return `[databases]
* = ${target.join(" ")}

[pgbouncer]
listen_addr = ${LOOPBACK}
listen_port = ${listenPort}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
server_login_retry = 1
max_client_conn = 500
`;
}

/** Starts PgBouncer in front of a Postgres, in transaction mode with three server connections. */
export async function startPgBouncer(postgresUrl: string): Promise<Server> {
  const [program, port] = await Promise.all([pgBouncerProgram(), freePort()]);
  const sandbox = new Sandbox("pgbouncer", "SIGKILL");
  return sandbox.guard(async () => {
    await writeFile(join(sandbox.folder, "pgbouncer.ini"), configuration(postgresUrl, port));
    return launch(sandbox, {
      url: atLoopback(postgresUrl, port),
      program,
      args: ["pgbouncer.ini"],
      ready: /process up/,
      shutdownSignal: "SIGTERM",
    });
  });
}
