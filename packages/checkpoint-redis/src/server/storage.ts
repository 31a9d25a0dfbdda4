import { allOver } from "@perdure/checkpoint";
import { Batcher, type BatcherOptions, type Dialect } from "./batcher.ts";
import { isCluster, isTemplate } from "./clients.ts";
import { storageError } from "./failure.ts";
import { BorrowedLink, type Link, OwnLink } from "./link.ts";
import type { Settings } from "./options.ts";
import { checkServers } from "./server-check.ts";

/** How a batcher sends. `lanes` counts on a single server only. */
type Pace = Partial<Pick<BatcherOptions, "lanes" | "urgent">>;

/** The connections to one kind of data under one prefix, and its setup. */
export class Storage {
  /** The user's client if there is one. */
  readonly link: Link;
  readonly #settings: Settings;
  readonly #dialect: Dialect;
  readonly #areas: readonly string[];
  readonly #links: Link[];
  /** The links that run scripts, which setup connects so that no later call has to. */
  readonly #scriptLinks = new Set<Link>();
  #settingUp: Promise<void> | undefined;
  #isSetUp = false;
  #closed = false;

  constructor(settings: Settings, dialect: Dialect, areas: readonly string[]) {
    const { client, timeoutMs } = settings;
    this.link = isTemplate(client) ? new OwnLink(client, timeoutMs) : new BorrowedLink(client, timeoutMs);
    this.#settings = settings;
    this.#dialect = dialect;
    this.#areas = areas;
    this.#links = [this.link];
  }

  /** A further connection, which closes with this storage or with the user's client. */
  addLink(): Link {
    const { client, timeoutMs } = this.#settings;
    const link = new OwnLink(client, timeoutMs);
    if (this.#links.push(link) === 2) client.on("end", this.#closeOwnLinks);
    return link;
  }

  /** A queue of its own on a link. Its first call sets the storage up. */
  addBatcher(link: Link = this.link, pace: Pace = {}): Batcher {
    this.#scriptLinks.add(link);
    return this.#batcher(link, pace, () => this.prepare());
  }

  /** Sets the storage up, unless that has been done. */
  prepare(): Promise<void> | undefined {
    // What is left of a listing that has failed must not connect again.
    if (this.#closed)
      throw new this.#dialect.errors("STORAGE_CLOSED", "The storage was closed during this call.");
    return this.#isSetUp ? undefined : this.setUp();
  }

  /** Checks the servers and marks the layout. Calls that overlap share the work. */
  setUp(): Promise<void> {
    this.#settingUp ??= this.#setUp().finally(() => {
      this.#settingUp = undefined;
    });
    return this.#settingUp;
  }

  /** Closes what was opened here. */
  close(): void {
    this.#closed = true;
    this.#settings.client.off("end", this.#closeOwnLinks);
    for (const link of this.#links) link.close();
  }

  async #setUp(): Promise<void> {
    try {
      if (!this.#settings.assumeNoEviction) await this.link.use(checkServers);
      for (const link of this.#scriptLinks) {
        const batcher = this.#batcher(link, { urgent: true }, () => undefined);
        await allOver(
          this.#areas.map((area) => batcher.run({ name: "setUp", access: "maintain", area, args: [] })),
        );
      }
      this.#isSetUp = true;
    } catch (error) {
      throw storageError(this.#dialect.errors, error);
    }
  }

  #batcher(link: Link, pace: Pace, prepare: () => Promise<void> | undefined): Batcher {
    const areas = this.#areas;
    const lanes = isCluster(this.#settings.client) ? areas.length : (pace.lanes ?? 1);
    return new Batcher({ link, dialect: this.#dialect, areas, lanes, urgent: pace.urgent ?? false, prepare });
  }

  readonly #closeOwnLinks = (): void => {
    for (const link of this.#links.slice(1)) link.close();
  };
}
