import { freePort, LOOPBACK } from "./process/free-port.ts";
import { launch, type RestartableServer } from "./process/launch.ts";
import { Sandbox } from "./process/sandbox.ts";
import { redisProgram, valkeyProgram } from "./programs/server-programs.ts";

export interface RedisOptions {
  /** More arguments for the server, such as `["--appendfsync", "everysec"]`. They override the defaults. */
  readonly args?: readonly string[];
  readonly program?: "redis" | "valkey";
}

const DURABLE = ["--appendonly", "yes", "--appendfsync", "always", "--save", ""];

/** Starts an empty Redis or Valkey that evicts nothing and syncs every write to disk. */
export async function startRedis({
  args = [],
  program = "redis",
}: RedisOptions = {}): Promise<RestartableServer> {
  const [path, port] = await Promise.all([
    { redis: redisProgram, valkey: valkeyProgram }[program](),
    freePort(),
  ]);
  const sandbox = new Sandbox(program, "SIGKILL");
  return sandbox.guard(() =>
    launch(sandbox, {
      url: `redis://${LOOPBACK}:${port}`,
      program: path,
      args: ["--bind", LOOPBACK, "--port", String(port), ...DURABLE, ...args],
      ready: /Ready to accept connections/,
      shutdownSignal: "SIGTERM",
    }),
  );
}
