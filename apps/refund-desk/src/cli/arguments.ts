import { InvalidArgumentError } from "commander";
import { parseCents } from "../money.ts";

const MAX_NAME_LENGTH = 100;

export function amount(text: string): number {
  const cents = parseCents(text);
  if (cents !== undefined && cents > 0) return cents;
  throw new InvalidArgumentError(
    "Write an amount from 0.01 to 999999999.99, with no commas and at most two decimals, such as 1200 or 19.99.",
  );
}

/** An id, or who someone is. */
export function name(text: string): string {
  if (text.trim() !== "" && text.length <= MAX_NAME_LENGTH) return text;
  throw new InvalidArgumentError(`Use 1 to ${MAX_NAME_LENGTH} characters, not all spaces.`);
}

export function nonBlank(text: string): string {
  if (text.trim() !== "") return text;
  throw new InvalidArgumentError("It cannot be blank.");
}

export function integerBetween(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Use a whole number from ${least} to ${most}.`);
  };
}

export function httpUrl(text: string): string {
  if (URL.canParse(text) && /^https?:$/.test(new URL(text).protocol)) return text;
  throw new InvalidArgumentError("Use a URL that starts with http:// or https://.");
}
