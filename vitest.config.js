import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["{packages,apps}/*/{src,test}/**/*.test.ts"],
    // Node loads the built packages itself, as it does for users.
    server: { deps: { external: [/\/packages\/(?!checkpoint-conformance)[^/]+\/dist\//] } },
    testTimeout: 60_000,
  },
});
