import { LOOPBACK } from "./process/free-port.ts";

/** The same user, database and options as `url`, at a loopback port. */
export function atLoopback(url: string, port: number): string {
  const moved = new URL(url);
  moved.host = `${LOOPBACK}:${port}`;
  return moved.href;
}
