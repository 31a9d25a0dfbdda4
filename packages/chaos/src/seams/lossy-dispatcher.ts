import type { Dispatcher } from "@perdure/durable";
import type { Dice } from "../dice.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { overlay } from "./overlay.ts";

const ONE_IN = 20;

/** Drops and doubles jobs, both on their way into the queue and on their way out. */
export function lossy(dispatcher: Dispatcher, dice: Dice, ledger: Ledger): Dispatcher {
  async function mangle(pass: () => Promise<void>): Promise<void> {
    const fate = (["dropped", "doubled"] as const)[dice.below(ONE_IN)];
    if (fate) ledger.note("job", { fate });
    if (fate !== "dropped") await Promise.all([pass(), fate === "doubled" && pass()]);
  }
  return overlay(dispatcher, {
    dispatch: (job) => mangle(() => dispatcher.dispatch(job)),
    consume: (consumer) =>
      dispatcher.consume({ ...consumer, handle: (threadId) => mangle(() => consumer.handle(threadId)) }),
  });
}
