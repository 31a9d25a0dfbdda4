import type { AppendRequest } from "@perdure/checkpoint";
import { expect } from "vitest";
import type { DeclareCase, TransactionalSaverFixture } from "../fixture.ts";
import { expectNoChange, readContents, readLog } from "../observe.ts";
import { Writer } from "../writer.ts";

export function transactCases<Connection>(test: DeclareCase<TransactionalSaverFixture<Connection>>): void {
  /** Inserts a row and goes on with `then`, synchronously if the driver is. */
  const insertThen = (
    fixture: TransactionalSaverFixture<Connection>,
    row: string,
    then: () => AppendRequest,
  ) => fixture.saver.transact((connection) => fixture.insertRow(connection, row)?.then(then) ?? then());

  test("commits the body's writes with the append", async (fixture) => {
    const writer = await Writer.claim(fixture.saver);
    const request = writer.request(["a"], { header: { status: "paid" } });
    expect(await insertThen(fixture, "row", () => request)).toEqual({ head: 1, mail: 0 });
    expect(await fixture.readRows()).toEqual(["row"]);
    expect(await readContents(fixture.peer)).toMatchObject({
      header: { status: "paid" },
      records: [{ data: "a" }],
    });
  });

  test("rolls the body back when the append is refused", async (fixture) => {
    const writer = await Writer.claim(fixture.saver);
    const refusals = [
      [{ token: "rival" }, "LEASE_LOST"],
      [{ head: 1 }, "HEAD_MISMATCH"],
      [{ generation: "old" }, "APPEND_OUTCOME_UNKNOWN"],
      [{ records: [] }, "INVALID_SAVER_REQUEST"],
    ] as const;
    for (const [mistake, code] of refusals) {
      await expectNoChange(fixture.saver, code, () =>
        insertThen(fixture, "row", () => writer.request(["a"], mistake)),
      );
    }
    expect(await fixture.readRows()).toEqual([]);
  });

  test("writes the body once however often it is repeated", async (fixture) => {
    const request = (await Writer.claim(fixture.saver, "thread", 0)).request(["a"]);
    await insertThen(fixture, "first", () => request);
    await insertThen(fixture, "second", () => request);
    await Writer.claim(fixture.peer);
    expect(await insertThen(fixture, "third", () => request)).toEqual({ head: 1, mail: 0 });
    expect(await fixture.readRows()).toEqual(["first"]);
  });

  test("passes the body's error on as it is, and takes no other write down", async (fixture) => {
    const { saver } = fixture;
    const [before, beside, after] = await Promise.all([
      Writer.claim(saver, "before"),
      Writer.claim(saver, "beside"),
      Writer.claim(saver, "after"),
    ]);
    const error = new Error("The body's own");
    const fail = (): never => {
      throw error;
    };
    const [, thrown] = await Promise.all([
      before.append(["a"]),
      insertThen(fixture, "lost", fail).catch((reason: unknown) => reason),
      insertThen(fixture, "kept", () => beside.request(["a"])),
      after.append(["a"]),
    ]);
    expect(thrown).toBe(error);
    expect(await fixture.readRows()).toEqual(["kept"]);
    for (const id of ["before", "beside", "after"]) expect(await readLog(fixture.peer, id)).toEqual(["a"]);
  });

  test("of two tries that race, one writes its body", async (fixture) => {
    const request = (await Writer.claim(fixture.saver)).request(["a"]);
    const results = await Promise.all(["one", "other"].map((row) => insertThen(fixture, row, () => request)));
    expect(results.map(({ head }) => head)).toEqual([1, 1]);
    expect(await fixture.readRows()).toHaveLength(1);
  });

  test("an append that was made outside it counts as the first try", async (fixture) => {
    const request = (await Writer.claim(fixture.saver)).request(["a"]);
    await fixture.peer.append(request);
    await expectNoChange(fixture.saver, "ok", () => insertThen(fixture, "row", () => request));
    expect(await fixture.readRows()).toEqual([]);
  });
}
