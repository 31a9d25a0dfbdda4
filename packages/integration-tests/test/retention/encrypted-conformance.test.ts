import { describeSaver, describeTransactionalSaver } from "@perdure/checkpoint-conformance";
import { MemorySaver } from "@perdure/checkpoint-memory";
import { SqliteSaver } from "@perdure/checkpoint-sqlite";
import { encryptSaver, generateSecret } from "@perdure/core/encryption";
import Database from "better-sqlite3";

const keys = [{ id: "first", secret: generateSecret() }];

describeSaver(
  "an encrypted MemorySaver",
  () => {
    const inner = new MemorySaver();
    return { saver: encryptSaver(inner, { keys }), peer: encryptSaver(inner, { keys }) };
  },
  { lifecycle: false },
);

describeTransactionalSaver("an encrypted SqliteSaver", () => {
  const database = new Database(":memory:").exec("CREATE TABLE rows (value)");
  const [saver, peer] = [0, 1].map(() => encryptSaver(new SqliteSaver(database), { keys }));
  return {
    saver,
    peer,
    insertRow: (connection, value) => void connection.prepare("INSERT INTO rows VALUES (?)").run(value),
    readRows: () => database.prepare("SELECT value FROM rows").pluck().all(),
    close: () => Promise.all([saver.end(), peer.end()]).then(() => void database.close()),
  };
});
