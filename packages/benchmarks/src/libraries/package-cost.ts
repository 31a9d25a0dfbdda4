import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { CHILD_ENVIRONMENT } from "../workers.ts";
import { PACKAGES, type Side } from "./library.ts";

/** A folder from which both libraries resolve. */
const HERE = fileURLToPath(new URL(".", import.meta.url));

/** The bytes of all that a side's package exports, with its dependencies: bundled, minified and gzipped. */
export async function bundledBytes(side: Side): Promise<number> {
  const { outputFiles } = await build({
    stdin: { contents: `export * from "${PACKAGES[side]}";`, resolveDir: HERE },
    bundle: true,
    minify: true,
    format: "esm",
    platform: "node",
    write: false,
  });
  return gzipSync(Buffer.concat(outputFiles.map(({ contents }) => contents))).length;
}

/** The milliseconds that a new process takes to import a side's package, not counting Node's own start. */
export function importTime(side: Side): number {
  const script = `
    const start = performance.now();
    await import("${PACKAGES[side]}");
    const ms = performance.now() - start;
    process.stdout.write(String(ms));`;
  const options = { cwd: HERE, env: CHILD_ENVIRONMENT, encoding: "utf8" } as const;
  return Number(execFileSync(process.execPath, ["--input-type=module", "--eval", script], options));
}
