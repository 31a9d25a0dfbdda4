import { describe, it } from "vitest";
import { appendCases } from "./cases/append.ts";
import { awkwardTextCases } from "./cases/awkward-text.ts";
import { badRequestCases } from "./cases/bad-requests.ts";
import { compactAndDeleteCases } from "./cases/compact-and-delete.ts";
import { dueCases } from "./cases/due.ts";
import { entryCases } from "./cases/entries.ts";
import { leaseCases } from "./cases/leases.ts";
import { lifecycleCases, noLifecycleCases } from "./cases/lifecycle.ts";
import { limitCases } from "./cases/limits.ts";
import { listCases } from "./cases/list.ts";
import { lostReplyCases } from "./cases/lost-replies.ts";
import { messageCases } from "./cases/messages.ts";
import { raceCases } from "./cases/races.ts";
import { readCases } from "./cases/read.ts";
import { transactCases } from "./cases/transact.ts";
import type { DeclareCase, SaverFixture, SaverTraits, TransactionalSaverFixture } from "./fixture.ts";

const SECTIONS = {
  leases: leaseCases,
  append: appendCases,
  "lost replies": lostReplyCases,
  races: raceCases,
  read: readCases,
  entries: entryCases,
  "due threads": dueCases,
  "list and metadata": listCases,
  "compact and delete": compactAndDeleteCases,
  messages: messageCases,
  "awkward text": awkwardTextCases,
  "sizes and numbers": limitCases,
  "bad requests": badRequestCases,
};

/**
 * Declares the vitest tests of the saver contract. `open` is called once for each, and gives empty storage.
 *
 * ```ts
 * describeSaver("MySaver", () => {
 *   const saver = new MySaver();
 *   return { saver, peer: saver };
 * });
 * ```
 */
export function describeSaver(
  name: string,
  open: () => SaverFixture | Promise<SaverFixture>,
  { lifecycle = true }: SaverTraits = {},
): void {
  const sections = { ...SECTIONS, "setup and end": lifecycle ? lifecycleCases : noLifecycleCases };
  describe(name, () => {
    for (const [title, cases] of Object.entries(sections)) describe(title, () => cases(casesOn(open)));
  });
}

/** Declares all that `describeSaver` does, and the tests of `transact`. */
export function describeTransactionalSaver<Connection>(
  name: string,
  open: () => TransactionalSaverFixture<Connection> | Promise<TransactionalSaverFixture<Connection>>,
  traits?: SaverTraits,
): void {
  describeSaver(name, open, traits);
  describe(`${name} transact`, () => transactCases(casesOn(open)));
}

function casesOn<Fixture extends SaverFixture>(open: () => Fixture | Promise<Fixture>): DeclareCase<Fixture> {
  return (name, run) => {
    it(name, { timeout: 60_000 }, async ({ onTestFinished }) => {
      const fixture = await open();
      onTestFinished(() => fixture.close?.());
      await run(fixture);
    });
  };
}
