import { committedOf, type Dossier } from "./dossier.ts";

const END_HOOKS = { done: "onFinish", failed: "onFailure", cancelled: "onCancel" } as const;

/** Of all the executions of a transactional task, the table has one row: that of the one whose result is in the log. */
export function* checkWrites(dossier: Dossier, rows: ReadonlyMap<string, number>): Generator<string> {
  for (const [step, all] of dossier.executions) {
    if (!step.startsWith("write-")) continue;
    const written = all.flatMap(({ mark }) => Array<string>(rows.get(mark) ?? 0).fill(mark));
    const committed = committedOf(dossier, step)?.mark ?? "";
    if (String(written) !== committed)
      yield `has the rows [${written}] for ${step}, and committed [${committed}]`;
  }
}

/** Each wait gave the value that was sent for it, every time that its code ran, and so no value went to two waits. */
export function* checkSignals({ run, expected, received }: Dossier): Generator<string> {
  for (const [index, sent] of (expected.receives?.(run) ?? []).entries()) {
    const got = [...new Set(received.filter(({ wait }) => wait === index).map(({ value }) => value))];
    if (got.length !== 1 || got[0] !== sent) yield `got [${got}] from wait ${index}, and not "${sent}"`;
  }
}

export function* checkHooks({ kind, expected, hooks }: Dossier): Generator<string> {
  const due = [END_HOOKS[expected.ends], ...(kind === "question" ? ["onPause"] : [])].sort();
  const delivered = [...new Set(hooks.map(({ hook }) => hook))].sort();
  if (String(delivered) !== String(due)) yield `had the hooks [${delivered}], and not [${due}]`;
}

/** Each call that began in a failed or cancelled run was undone under its key: the last first, and all before the hook. */
export function* checkUndoing({ expected, executions, undone, hooks }: Dossier): Generator<string> {
  if (expected.ends === "done") {
    if (undone.length > 0) yield "was undone, though it should finish";
    return;
  }
  let before = hooks[0]?.at ?? Infinity;
  for (const step of expected.steps) {
    const key = executions.get(step)?.[0]?.key;
    if (key === undefined) continue;
    const undo = undone.find((line) => line.key === key);
    if (undo === undefined) yield `never undid ${step}`;
    else if (undo.at > before) yield `undid ${step} out of turn`;
    before = undo?.at ?? before;
  }
}
