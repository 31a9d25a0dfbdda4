import { describeSaver, describeTransactionalSaver } from "@perdure/checkpoint-conformance";
import type { Database } from "better-sqlite3";
import { openHandle, openSaver, scratchPath } from "../test/scratch-files.ts";

const kinds = {
  "on a file": (path: string) => openSaver(path),
  "on a handle that defaults to BigInts": (path: string) => openSaver(openHandle(path).defaultSafeIntegers()),
};

for (const [kind, open] of Object.entries(kinds)) {
  describeTransactionalSaver<Database>(`SqliteSaver ${kind}`, () => {
    const path = scratchPath();
    const user = openHandle(path).exec("CREATE TABLE payments (reference TEXT)");
    return {
      saver: open(path),
      peer: open(path),
      insertRow: (database, value) => void database.prepare("INSERT INTO payments VALUES (?)").run(value),
      readRows: () => user.prepare<[], string>("SELECT reference FROM payments").pluck().all(),
    };
  });
}

describeSaver("SqliteSaver in memory", () => {
  const saver = openSaver(":memory:");
  return { saver, peer: saver };
});
