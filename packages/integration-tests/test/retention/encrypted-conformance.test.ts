import { describeSaver, describeTransactionalSaver } from "@perdure/checkpoint-conformance";
import { MemorySaver } from "@perdure/checkpoint-memory";
import { SqliteSaver } from "@perdure/checkpoint-sqlite";
import { encryptSaver, generateSecret } from "@perdure/core/encryption";
import { postgresUrl } from "@perdure/test-servers";
import Database from "better-sqlite3";
import { Pool } from "pg";
import { backends } from "../support/backends.js";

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

describeTransactionalSaver("an encrypted PostgresSaver, whose transactions are asynchronous", async () => {
  const { create, connect, destroy } = backends.find(({ name }) => name === "postgres");
  const [schema, pool] = [await create(), new Pool({ connectionString: postgresUrl() })];
  const [saver, peer] = [await connect(schema), await connect(schema)].map((inner) =>
    encryptSaver(inner, { keys }),
  );
  await pool.query(`CREATE TABLE ${schema}.payments (value text)`);
  return {
    saver,
    peer,
    insertRow: (client, value) => client.query(`INSERT INTO ${schema}.payments VALUES ($1)`, [value]),
    readRows: async () => (await pool.query(`TABLE ${schema}.payments`)).rows.map(({ value }) => value),
    close: () => Promise.all([saver.end(), peer.end(), pool.end()]).then(() => destroy(schema)),
  };
});

describeSaver("an encrypted RedisSaver", async () => {
  const { create, connect, destroy } = backends.find(({ name }) => name === "redis");
  const prefix = await create();
  const [saver, peer] = [await connect(prefix), await connect(prefix)].map((inner) =>
    encryptSaver(inner, { keys }),
  );
  return { saver, peer, close: () => Promise.all([saver.end(), peer.end()]).then(() => destroy(prefix)) };
});
