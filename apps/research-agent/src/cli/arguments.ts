import { InvalidArgumentError } from "commander";
import { keywordsOf } from "../search/words.ts";

const MAX_QUESTION_LENGTH = 500;

/** Safe as a file's name, and in a command that is pasted into a shell. */
export function researchName(text: string): string {
  if (/^[\p{L}\p{N}][\p{L}\p{M}\p{N}_-]{0,49}$/u.test(text)) return text;
  throw new InvalidArgumentError(
    "Use 1 to 50 letters, digits, hyphens and underscores, such as winter-feed.",
  );
}

export function question(text: string): string {
  if (text.length > MAX_QUESTION_LENGTH) {
    throw new InvalidArgumentError(`Use at most ${MAX_QUESTION_LENGTH} characters.`);
  }
  if (keywordsOf(text).length > 0) return text;
  throw new InvalidArgumentError("It has no word to search for. Name its subject.");
}

export function nonBlank(text: string): string {
  if (text.trim() !== "") return text;
  throw new InvalidArgumentError("It cannot be blank.");
}

export function positive(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Use a whole number from 1.");
}

/** For `--drop 1,3` and `--drop 1 --drop 3` alike. */
export function positives(text: string, earlier: number[] = []): number[] {
  return [...earlier, ...text.split(",").map((each) => positive(each.trim()))];
}
