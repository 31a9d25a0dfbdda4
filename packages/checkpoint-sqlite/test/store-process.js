// Writes through a store and a saver on one file, which other processes are setting up and writing too.
import { SqliteSaver, SqliteStore } from "../dist/index.mjs";

const [path, name] = process.argv.slice(2);
const store = SqliteStore.fromConnString(path);
const saver = SqliteSaver.fromConnString(path);

for (let n = 0; n < 50; n++) {
  await Promise.all([
    store.put(["own", name], `${n}`, { n }),
    store.put(["shared"], `${n}`, { name }),
    saver.setMetadata({ threadId: name, set: { n } }),
  ]);
}
// Both are left open on purpose: the process must end by itself.
