import type { StoredEntry } from "@perdure/checkpoint";
import { PENDING, type Session } from "@perdure/core/extend";

const PAGE = 32;

/** A thread's pending entries, as a worker that holds it finds them. Most threads have so few that one read gives them all. */
export class Inbox {
  readonly #session: Session;
  readonly #all: readonly StoredEntry[] | undefined;
  readonly #removed = new Set<string>();

  private constructor(session: Session, all: readonly StoredEntry[] | undefined) {
    this.#session = session;
    this.#all = all;
  }

  static async read(session: Session): Promise<Inbox> {
    const { mail, head } = session.claimed;
    const first = mail + head === 0 ? [] : await session.entries({ prefix: PENDING, limit: PAGE });
    return new Inbox(session, first.length < PAGE ? first : undefined);
  }

  /** Those with a prefix, oldest first. */
  async *under(prefix: string): AsyncGenerator<StoredEntry> {
    for (let after: number | undefined; ; ) {
      const page = this.#all ?? (await this.#session.entries({ prefix, after, limit: PAGE }));
      for (const entry of page)
        if (entry.key.startsWith(prefix) && !this.#removed.has(entry.key)) yield entry;
      if (page.length < PAGE) return;
      after = page.at(-1)?.position;
    }
  }

  async get(key: string): Promise<StoredEntry | undefined> {
    const entries = this.#all ?? (await this.#session.entries({ key, limit: 1 }));
    return this.#removed.has(key) ? undefined : entries.find((entry) => entry.key === key);
  }

  /** Takes an entry out with the next commit. */
  remove(key: string): void {
    this.#removed.add(key);
    this.#session.stage(key);
  }

  /** Whether any may be left. */
  get hasMore(): boolean {
    return this.#all?.some(({ key }) => !this.#removed.has(key)) ?? true;
  }
}
