import { stemmer } from "stemmer";

/** Words that shape a question and say nothing of its subject. */
const FILLER = new Set(
  `a about after all also am an and any are as at be been before best between but by can cannot could did do does
  doesn don during each explain for from get had happen happens has have how i if in into is isn it its know ll
  many may me mean much must my need no not of often on or our please s shall should so some t tell than that the
  their them then there these they this those to us ve was we were what when where which while who whose why will
  with work works would you your`.split(/\s+/),
);

/** Chinese and Japanese have no spaces, so each of their ideographs counts as a word. */
const WORD = /\p{Ideographic}|(?:(?!\p{Ideographic})[\p{L}\p{N}\p{M}]){1,64}/gu;

function wordsOf(text: string): string[] {
  return text.normalize("NFKC").match(WORD) ?? [];
}

/** What "Feeding" and "feeds" have in common. */
export function stemOf(word: string): string {
  return stemmer(word.toLowerCase());
}

/** A name such as `retryPolicy` counts both whole and in parts. */
function stemsOfWord(word: string): string[] {
  const parts = word.split(/(?<=\p{Ll})(?=\p{Lu})/u);
  return (parts.length > 1 ? [word, ...parts] : parts).map(stemOf);
}

export function stemsOf(text: string): string[] {
  return wordsOf(text).flatMap(stemsOfWord);
}

/** The words of a question that are worth searching for, one for each stem. */
export function keywordsOf(question: string): string[] {
  const words = wordsOf(question).map((word) => word.toLowerCase());
  return [...new Map(words.filter((word) => !FILLER.has(word)).map((word) => [stemOf(word), word])).values()];
}

/** Those of the keywords that a text has, in any of their forms. */
export function keywordsIn(text: string, keywords: readonly string[]): string[] {
  const stems = new Set([...new Set(wordsOf(text))].flatMap(stemsOfWord));
  return keywords.filter((keyword) => stems.has(stemOf(keyword)));
}
