import { isRecord, type OptionRule } from "../errors/check-options.ts";
import { BudgetExceededError } from "../errors/graph-error.ts";
import type { Amounts } from "../log/records.ts";

export const AMOUNTS: OptionRule = [
  (value) =>
    isRecord(value) &&
    Object.values(value).every((amount) => Number.isFinite(amount) && (amount as number) >= 0),
  "an object of amounts, each 0 or more, such as { tokens: 1000 }",
];

/** Sums of fractions, as of money, come out a hair too high. */
const ROUNDING = 1 + 1e-9;

function amountOf(amounts: Amounts, resource: string): number {
  return Object.hasOwn(amounts, resource) ? (amounts[resource] as number) : 0;
}

export function addAmounts(spent: Amounts, more: Amounts): Amounts {
  return {
    ...spent,
    ...Object.fromEntries(
      Object.entries(more).map(([name, amount]) => [name, amountOf(spent, name) + amount]),
    ),
  };
}

/** The error for the first resource of which `needed` is more than the budget allows. */
export function overspending(
  budget: Amounts | undefined,
  spent: Amounts,
  needed: Amounts = spent,
): BudgetExceededError | undefined {
  if (budget === undefined) return undefined;
  const [resource, limit] =
    Object.entries(budget).find(([name, limit]) => amountOf(needed, name) > limit * ROUNDING) ?? [];
  return resource === undefined
    ? undefined
    : new BudgetExceededError(
        resource,
        limit as number,
        amountOf(spent, resource),
        amountOf(needed, resource),
      );
}
