import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["{packages,apps}/*/{src,test}/**/*.test.ts"],
    // Node loads the built packages itself, as it does for users.
    server: { deps: { external: [/\/packages\/(?!checkpoint-conformance)[^/]+\/dist\//] } },
    globalSetup: "packages/test-servers/src/global-setup.ts",
    testTimeout: 60_000,
    // A hook that starts a server may have to install it first.
    hookTimeout: 300_000,
  },
});
