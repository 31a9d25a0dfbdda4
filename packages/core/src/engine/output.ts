import type { Interrupt } from "../calls/questions.ts";
import { INTERRUPT } from "../graph/constants.ts";
import type { Frame } from "../log/frame.ts";
import { restoreValues } from "../thread/restore.ts";
import type { GraphRun } from "./graph-run.ts";
import type { Program } from "./program.ts";
import { ABSENT, toObject } from "./state-values.ts";

/** What a call of a graph that has stopped resolves with. */
export function outputOf(
  { program: { plan, face }, values }: Pick<GraphRun, "program" | "values">,
  interrupts?: Interrupt[],
): unknown {
  const output = toObject(plan.output, values);
  if (interrupts) return { ...(face ? undefined : output), [INTERRUPT]: interrupts };
  if (face) return face.state(output, false);
  return plan.output.some((key) => values[key.index] !== ABSENT) ? output : undefined;
}

/** The output of a graph that has finished at a frame. */
export function storedOutput(program: Program, frame: Frame | undefined): unknown {
  return outputOf({ program, values: restoreValues(program.plan, frame, false) });
}
