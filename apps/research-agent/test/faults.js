// Loaded before the program, so that a fault strikes at an exact moment with the program knowing nothing of it.
// FAIL_READ and KILL_AFTER_WRITE each hold part of a path. FAIL_TIMES is how many of the reads fail.
import fs from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";

const { FAIL_READ, FAIL_TIMES, KILL_AFTER_WRITE } = process.env;
const { readFile, writeFile } = fs;
let failuresLeft = Number(FAIL_TIMES);

fs.readFile = async (path, options) => {
  if (FAIL_READ && String(path).includes(FAIL_READ) && failuresLeft-- > 0) {
    throw Object.assign(new Error("i/o error"), { code: "EIO" });
  }
  return await readFile(path, options);
};

fs.writeFile = async (path, data, options) => {
  await writeFile(path, data, options);
  if (KILL_AFTER_WRITE && String(path).includes(KILL_AFTER_WRITE)) process.kill(process.pid, "SIGKILL");
};

syncBuiltinESMExports();
