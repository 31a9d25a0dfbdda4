import { expect, test } from "vitest";
import { thread } from "../support/graphs.ts";
import { orderGraph } from "../support/order-graph.js";
import { startProcess } from "../support/processes.ts";
import { onEachSharedSaver } from "../support/savers.ts";
import { observe, recordsOf } from "../support/storage.ts";

const leaseMs = 300;
const ORDER = ["reserve", "approve", "pay", "ship"];

onEachSharedSaver("several processes", (open, locate) => {
  /** The order graph in this process, with the idempotency key of each node that it runs. */
  async function local() {
    const [observed, ran] = [observe(await open()), []];
    const graph = orderGraph((name, runtime) => ran.push([name, runtime.idempotencyKey]), {
      checkpointer: observed.saver,
    });
    return { ...observed, graph, ran };
  }

  async function payingInChild() {
    const child = await startProcess(locate(), { leaseMs, holdAt: "pay" });
    child.invoke({ input: {}, config: thread });
    return { child, ...(await child.held) };
  }

  test("a process whose run has paused exits by itself", async () => {
    const child = await startProcess(locate());
    child.invoke({ input: { needsApproval: true }, config: thread });
    expect((await child.outcome).output.__interrupt__).toMatchObject([{ value: "Approve?" }]);
    expect(await child.exitCode).toBe(0);
  });

  test("after SIGKILL, invoke(null) waits out the lease and repeats only the node in flight, under its key", async () => {
    const { child, idempotencyKey } = await payingInChild();
    const { graph, ran, turnedAway } = await local();
    const continued = graph.invoke(null, thread);
    await turnedAway();
    await child.kill();
    expect(await continued).toEqual({ log: ORDER });
    expect(ran).toEqual([
      ["pay", idempotencyKey],
      ["ship", expect.any(String)],
    ]);
  });

  test("after SIGKILL, new input finishes the crashed run first", async () => {
    const { child } = await payingInChild();
    await child.kill();
    const { graph } = await local();
    expect(await graph.getState(thread)).toMatchObject({ status: "running", next: ["pay"] });
    expect(await graph.invoke({ log: ["again"] }, thread)).toEqual({ log: [...ORDER, "again", ...ORDER] });
  });

  test("an answer outlives the process that gave it", async () => {
    const { graph } = await local();
    await graph.invoke({ needsApproval: true }, thread);
    const child = await startProcess(locate(), { leaseMs, holdAt: "approve" });
    child.invoke({ resume: "yes", config: thread });
    await child.held;
    await child.kill();
    expect((await graph.invoke(null, thread)).log).toEqual(["reserve", "yes", "pay", "ship"]);
  });

  test("a frozen owner that was replaced commits nothing when it wakes", async () => {
    const { child } = await payingInChild();
    const { graph, saver } = await local();
    child.freeze();
    expect(await graph.invoke(null, thread)).toEqual({ log: ORDER });
    const records = await recordsOf(saver);
    child.release();
    child.thaw();
    expect(await child.outcome).toEqual({ code: "LEASE_LOST", ran: ["reserve", "approve", "pay"] });
    expect(await child.exitCode).toBe(0);
    expect(await recordsOf(saver)).toEqual(records);
  });

  test("of two resumes, one wins, and the other fails before any node runs", async () => {
    const { graph } = await local();
    await graph.invoke({ needsApproval: true }, thread);
    const children = await Promise.all([startProcess(locate()), startProcess(locate())]);
    for (const [at, child] of children.entries()) child.invoke({ resume: `answer ${at}`, config: thread });
    const outcomes = await Promise.all(children.map(({ outcome }) => outcome));
    const winner = outcomes.findIndex(({ output }) => output);
    expect(outcomes[winner].ran).toEqual(["approve", "pay", "ship"]);
    expect(outcomes[1 - winner]).toEqual({ code: "NOTHING_TO_RESUME", ran: [] });
    expect((await graph.getState(thread)).values.log).toEqual(["reserve", `answer ${winner}`, "pay", "ship"]);
  });

  test("inputs from several processes all apply, one run at a time", async () => {
    const children = await Promise.all([0, 1, 2].map(() => startProcess(locate())));
    for (const child of children) child.invoke({ input: {}, config: thread });
    const outcomes = await Promise.all(children.map(({ outcome }) => outcome));
    expect(outcomes.map(({ output }) => output.log.length).sort((a, b) => a - b)).toEqual([4, 8, 12]);
    expect((await (await local()).graph.getState(thread)).values.log).toEqual([...ORDER, ...ORDER, ...ORDER]);
  });
});
