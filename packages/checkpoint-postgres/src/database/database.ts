import { escapeIdentifier, Pool, type PoolClient, type PoolConfig, type QueryArrayConfig } from "pg";
import { type FunctionCall, functionCall, isDirect } from "./direct-sessions.ts";
import { checkSource, type PostgresOptions, readOptions } from "./options.ts";
import { guardPool, ignoreError } from "./pool-errors.ts";
import { type Part, setupSql } from "./setup-sql.ts";
import { explain, sqlState, storageError } from "./storage-errors.ts";

/** A row's columns as the server's own text, whatever type parsers the user has set. */
export type Row = (string | null)[];

const AS_TEXT = { getTypeParser: () => (text: string) => text } as QueryArrayConfig["types"];

const SERIALIZATION_FAILURE = "40001";

/**
 * One part's way to its schema, which it sets up on first use. Each query is one statement in one round trip.
 * Behind a pooler it leaves nothing in its session.
 */
export class Database {
  /** Quoted, for use in SQL. */
  readonly schema: string;
  readonly schemaName: string;
  readonly timeoutMs: number;
  readonly #part: Part;
  readonly #pool: Pool;
  readonly #unguard: () => void;
  readonly #ownPools: Pool[] = [];
  readonly #calls = new Map<string, FunctionCall>();
  #settingUp: Promise<void> | undefined;
  #ready = false;

  constructor(source: Pool | string, part: Part, options: PostgresOptions) {
    checkSource(source);
    const { schema, queryTimeoutMs } = readOptions(options);
    this.schema = escapeIdentifier(schema);
    this.schemaName = schema;
    this.timeoutMs = queryTimeoutMs;
    this.#part = part;
    this.#pool =
      typeof source === "string"
        ? this.#openPool({ connectionString: source, fallback_application_name: "perdure", keepAlive: true })
        : source;
    this.#unguard = guardPool(this.#pool);
  }

  /** A further pool on the same server, for work that must not wait while the main one is used up. */
  sidePool(max: number): Pool {
    const { options } = this.#pool;
    // The pool hides its password from a spread.
    const side = this.#openPool({ ...options, password: options.password, min: 0, max });
    // The user's listeners may prepare each connection, with SET ROLE for instance.
    return side.on("connect", (client) => this.#pool.emit("connect", client));
  }

  /** Checks the schema and brings it up to date. It changes nothing, and needs no such right, if it is so already. */
  setup(): Promise<void> {
    this.#settingUp ??= this.#setUp().catch((error: unknown) => {
      this.#settingUp = undefined;
      throw error;
    });
    return this.#settingUp;
  }

  /** Runs one statement, as a transaction of its own. */
  async query<Result extends Row = Row>(text: string, values?: unknown[]): Promise<Result[]> {
    if (!this.#ready) await this.setup();
    return await this.#query(text, values);
  }

  /** Calls one of the part's functions, as a transaction of its own. */
  async call<Result extends Row = Row>(name: string, values: unknown[], pool?: Pool): Promise<Result[]> {
    if (!this.#ready) await this.setup();
    const call = this.#calls.get(name) ?? functionCall(`${this.schema}.${name}`, values.length);
    this.#calls.set(name, call);
    return await this.borrow(
      async (client) =>
        this.#sendAlone<Result>(
          client,
          call.text,
          values,
          (await this.isDirect(client)) ? call.name : undefined,
        ),
      pool,
    );
  }

  /** Calls a function whose result is JSON, or null for `undefined`. */
  async callForJson<Value>(name: string, values: unknown[], pool?: Pool): Promise<Value | undefined> {
    const [[json] = []] = await this.call(name, values, pool);
    return typeof json === "string" ? JSON.parse(json) : undefined;
  }

  /** Whether no pooler stands between a borrowed connection and the server. */
  isDirect(client: PoolClient): Promise<boolean> {
    return isDirect(client, (text) => this.send(client, text));
  }

  /** Lends `work` a connection, which is closed if `work` fails. */
  async borrow<Result>(
    work: (client: PoolClient) => Promise<Result>,
    pool: Pool = this.#pool,
  ): Promise<Result> {
    let client: PoolClient;
    try {
      // In the callback, since the pool has stopped listening by then, and an error can come before a promise settles.
      client = await new Promise<PoolClient>((resolve, reject) =>
        pool.connect((error, lent) => (lent ? resolve(lent.on("error", ignoreError)) : reject(error))),
      );
    } catch (error) {
      if (!pool.ending) throw explain(error, this.schemaName, "connecting");
      const problem = "cannot be reached, as its pool has ended. End the pool only after its last use.";
      throw storageError("STORAGE_CLOSED", this.schemaName, problem, error);
    }
    let failed = true;
    try {
      const result = await work(client);
      failed = false;
      return result;
    } finally {
      client.off("error", ignoreError).release(failed);
    }
  }

  /**
   * Runs SQL on a borrowed connection. Without `values`, it may be several statements, and gives the rows of the first.
   * With a `name`, it stays prepared.
   */
  async send<Result extends Row = Row>(
    client: PoolClient,
    text: string,
    values?: unknown[],
    name?: string,
  ): Promise<Result[]> {
    const query = {
      name,
      text,
      values,
      rowMode: "array" as const,
      types: AS_TEXT,
      query_timeout: this.timeoutMs,
    };
    try {
      const [first] = [await client.query<Result>(query as QueryArrayConfig)].flat();
      return first?.rows ?? [];
    } catch (error) {
      throw explain(error, this.schemaName, "querying");
    }
  }

  /** Closes the pools that were opened here. No query may be under way. */
  async end(): Promise<void> {
    this.#unguard();
    await Promise.all(this.#ownPools.map((pool) => pool.end()));
  }

  #openPool(config: PoolConfig): Pool {
    const pool = new Pool({ connectionTimeoutMillis: this.timeoutMs, ...config, allowExitOnIdle: true });
    this.#ownPools.push(pool);
    return pool.on("error", ignoreError);
  }

  #query<Result extends Row>(text: string, values?: unknown[]): Promise<Result[]> {
    return this.borrow((client) => this.#sendAlone<Result>(client, text, values));
  }

  /** Where the default isolation is stricter than READ COMMITTED, a statement that meets another is undone whole. */
  async #sendAlone<Result extends Row>(
    client: PoolClient,
    text: string,
    values?: unknown[],
    name?: string,
  ): Promise<Result[]> {
    for (let deadline: number | undefined; ; ) {
      try {
        return await this.send<Result>(client, text, values, name);
      } catch (error) {
        deadline ??= performance.now() + this.timeoutMs;
        if (sqlState((error as Error).cause) !== SERIALIZATION_FAILURE || performance.now() > deadline)
          throw error;
      }
    }
  }

  async #setUp(): Promise<void> {
    const latest = this.#part.migrations.length;
    const version = await this.#readVersion();
    if (version > latest) {
      const problem = `has version ${version} of the ${this.#part.name}, and this release knows only up to ${latest}.`;
      throw storageError(
        "STORAGE_TOO_NEW",
        this.schemaName,
        `${problem} Upgrade @perdure/checkpoint-postgres.`,
      );
    }
    if (version < latest) {
      // At a stricter level, a session that waited for the lock would not see what the one before it made.
      await this.#query(
        `SET TRANSACTION ISOLATION LEVEL READ COMMITTED; ${setupSql(this.#part, this.schemaName)}`,
      );
    }
    this.#ready = true;
  }

  async #readVersion(): Promise<number> {
    const [[encoding, columns] = []] = await this.#query(
      `SELECT current_setting('server_encoding'), string_agg(attname, ' ' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0`,
      [`${this.schema}.perdure_schema`],
    );
    const foreign = (problem: string): Error => storageError("STORAGE_FOREIGN", this.schemaName, problem);
    if (encoding !== "UTF8") {
      throw foreign(`is in a database that stores text as ${encoding}. Use one made with ENCODING 'UTF8'.`);
    }
    if (columns === null) return 0;
    if (!`${columns} `.startsWith("part version ")) {
      throw foreign(
        "has a perdure_schema that is not as Perdure makes it. Give Perdure a schema of its own.",
      );
    }
    const sql = `SELECT version FROM ${this.schema}.perdure_schema WHERE part = $1`;
    const [[version] = [0]] = await this.#query(sql, [this.#part.name]);
    return Number(version);
  }
}
