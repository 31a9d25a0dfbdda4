import { InMemoryCache, MemorySaver } from "@perdure/checkpoint-memory";
import { CompiledStateGraph } from "@perdure/core";
import { checkOptions, SAVER } from "@perdure/core/extend";
import type { AnyGraph, RunInfo } from "@perdure/durable";
import { assertFollowsDate } from "../clock/saver-time.ts";
import type { Shift } from "../clock/shifted-date.ts";
import { TestingError } from "../testing-error.ts";
import { CallLog } from "./call-log.ts";
import { Caller } from "./caller.ts";
import { toComparable } from "./difference.ts";
import type { EndState, Script } from "./options.ts";
import type { Call, CrashPoint } from "./report.ts";
import { LEASE_MS, type Setting, SimulatedProcess } from "./simulated-process.ts";

/** What came of one run in a fresh world. */
export interface Trial {
  /** Absent if the run ended before the commit at which it was to crash. */
  readonly crashPoint: CrashPoint | undefined;
  readonly end: EndState<CompiledStateGraph>;
  readonly compared: unknown;
  readonly repeats: Call[];
  /** What the user's `check` or `compare` threw. */
  readonly objection: { readonly error: unknown } | undefined;
  readonly troubles: unknown[];
}

type Aim = Pick<CrashPoint, "commit" | "side">;

export async function runTrial(
  { compiled }: AnyGraph,
  script: Script,
  shift: Shift,
  aim?: Aim,
): Promise<Trial> {
  const world = await script.world?.();
  try {
    const saver = script.checkpointer ? script.checkpointer(world) : new MemorySaver();
    checkOptions("crashTest()", { "checkpointer()": saver }, { "checkpointer()": SAVER }, ["checkpointer()"]);
    await assertFollowsDate(saver);
    const [program, defaults] = compiled;
    // A result that an earlier trial has cached would keep the code from running.
    const cache = program.cache && new InMemoryCache();
    const graph = new CompiledStateGraph({ ...program, cache, checkpointer: saver }, defaults);
    const setting: Setting = { graph, script, world, saver, calls: new CallLog(), troubles: [] };
    const [{ status, error, output, interrupts, undoErrors = [], threadId }, crashPoint] = await live(
      setting,
      shift,
      aim,
    );
    const { values: state } = await graph.getState({ configurable: { thread_id: threadId } });
    const end = { status, error, state, output, questions: interrupts.map(({ value }) => value), undoErrors };
    const trial = { crashPoint, end, repeats: setting.calls.repeats, troubles: setting.troubles };
    let compared: unknown;
    try {
      compared = toComparable(script.compare ? await script.compare(end, world) : end);
      await script.check?.(world, end);
      return { ...trial, compared, objection: undefined };
    } catch (error) {
      return { ...trial, compared, objection: { error } };
    }
  } finally {
    await script.cleanUp?.(world);
  }
}

/** Runs the graph to its end in one process, or in two if the first dies. */
async function live(
  setting: Setting,
  shift: Shift,
  aim: Aim | undefined,
): Promise<[RunInfo, CrashPoint | undefined]> {
  const { maxCommits } = setting.script;
  // A recovery has a few commits of its own.
  const most = aim ? maxCommits * 2 + 10 : maxCommits;
  const caller = new Caller(setting, shift);
  let commits = 0;
  let crashPoint: CrashPoint | undefined;
  const onCommit = (holds: string): Aim["side"] | undefined => {
    if (++commits > most) return "before";
    if (commits !== aim?.commit) return undefined;
    crashPoint = { ...aim, description: `${aim.side} commit ${commits} (${holds})` };
    return aim.side;
  };
  while (commits <= most) {
    const process = new SimulatedProcess(setting, onCommit);
    const info = await Promise.race([caller.drive(process.runtime), process.death]).finally(() =>
      process.bury(),
    );
    if (info) return [info, crashPoint];
    shift.ms += LEASE_MS;
    setting.calls.restart();
  }
  throw new TestingError(
    "CRASH_TEST_LIMIT",
    `The run had not ended after ${most} commits${crashPoint ? `, with a crash ${crashPoint.description}` : ""}. ` +
      "Give it a smaller input, end it with cancelWhen, or raise maxCommits.",
    { cause: setting.troubles.at(-1) },
  );
}
