import { homedir } from "node:os";
import { join } from "node:path";

export const isRoot: boolean = process.getuid?.() === 0;

/** Where this user's checkouts share what they install. Not in root's home, which the servers' user cannot read. */
export function cacheFolder(): string {
  const base = process.env.XDG_CACHE_HOME || (isRoot ? "/var/cache" : join(homedir(), ".cache"));
  return join(base, "perdure-test-servers");
}
