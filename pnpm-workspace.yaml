packages:
  - packages/*
  - apps/*

linkWorkspacePackages: true

allowBuilds:
  better-sqlite3: true
  pnpm: true
  esbuild: false
  msgpackr-extract: false
