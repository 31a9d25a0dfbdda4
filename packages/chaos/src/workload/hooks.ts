import { setTimeout } from "node:timers/promises";
import type { HookEvent, Hooks } from "@perdure/durable";
import type { Dice } from "../dice.ts";
import type { HookName } from "../ledger/events.ts";
import type { Ledger } from "../ledger/ledger.ts";

/** Hooks that take a while and sometimes throw. Only a call that gets to its end counts as a delivery. */
export function buildHooks(ledger: Ledger, dice: Dice): Hooks {
  const deliver =
    (hook: HookName) =>
    async ({ id }: HookEvent): Promise<void> => {
      await setTimeout(dice.below(30));
      if (dice.below(25) === 0) throw new Error("The hook failed on purpose.");
      ledger.note("hook", { id, hook });
    };
  return {
    onPause: deliver("onPause"),
    onFinish: deliver("onFinish"),
    onFailure: deliver("onFailure"),
    onCancel: deliver("onCancel"),
  };
}
