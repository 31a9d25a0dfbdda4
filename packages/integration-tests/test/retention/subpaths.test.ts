import { build } from "esbuild";
import { expect, test } from "vitest";

async function bundleOf(entry) {
  const stdin = { contents: `export * from "${entry}";`, resolveDir: import.meta.dirname };
  const { outputFiles } = await build({
    stdin,
    bundle: true,
    write: false,
    format: "esm",
    platform: "browser",
  });
  return outputFiles[0].text;
}

test.for([
  ["retention", "function planPruning"],
  ["encryption", "AES-GCM"],
])("%s can be bundled for a browser, and is no part of the main entry", async ([subpath, telltale]) => {
  expect((await bundleOf(`@perdure/core/${subpath}`)).includes(telltale)).toBe(true);
  expect((await bundleOf("@perdure/core")).includes(telltale)).toBe(false);
});
