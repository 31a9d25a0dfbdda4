import { decodeText, encodeText, type MessageSource, type StoredMessage } from "@perdure/checkpoint";
import type { Pool } from "pg";
import type { Database } from "../database/database.ts";
import { textArray } from "../database/long-texts.ts";
import { watchNotices } from "./watch-notices.ts";

/** A message that waits to be published. */
export type Publication = readonly [channel: string, message: string];

/** Messages go through a table, because a notice holds at most 8,000 bytes and does not pass a pooler. */
export class MessageTable implements MessageSource {
  readonly #database: Database;
  readonly #listening: Pool;

  constructor(database: Database) {
    this.#database = database;
    this.#listening = database.sidePool(1);
  }

  async publishAll(publications: readonly Publication[]): Promise<[]> {
    await this.#database.call("perdure_publish", [
      publications.map(([channel]) => encodeText(channel)),
      textArray(publications.map(([, message]) => message)),
    ]);
    return [];
  }

  async lastId(): Promise<number> {
    const [[id] = []] = await this.#database.query(
      `SELECT max(id) FROM ${this.#database.schema}.perdure_messages`,
    );
    return Number(id);
  }

  async messagesAfter(id: number, channels: readonly string[]): Promise<StoredMessage[]> {
    const table = `${this.#database.schema}.perdure_messages`;
    // The newest comes whatever its channel, so that the next read starts from there.
    const rows = await this.#database.query<[id: string, channel: string, message: string]>(
      `SELECT id, channel, message FROM ${table}
      WHERE id > $1 AND (channel = ANY ($2) OR id = (SELECT max(id) FROM ${table})) ORDER BY id`,
      [id, channels.map(encodeText)],
    );
    return rows.map(([number, channel, message]) => [Number(number), decodeText(channel), message]);
  }

  watch(poll: () => void): () => void {
    return watchNotices(this.#database, this.#listening, poll);
  }
}
