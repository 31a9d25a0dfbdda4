/** The tables of the saver or of the store. Each has its own version, so a file may hold either or both. */
export interface Layout {
  readonly owner: "saver" | "store";
  /** The table whose one row has the version. */
  readonly versionTable: string;
  /** Rises with every change to the statements. */
  readonly version: number;
  /** The statements that create the tables, in the form in which `sqlite_schema` gives them back. */
  readonly statements: readonly string[];
}
