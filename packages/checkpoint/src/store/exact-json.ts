import { describe, isPlainArray, isPlainObject } from "../inspect-value.ts";
import { MAX_ITEM_DEPTH, MAX_ITEM_LENGTH } from "../limits.ts";
import { StoreError, type StoreErrorCode } from "./store-error.ts";

/** How to report a value that is refused. */
export interface JsonSubject {
  /** Starts the message. Only called on failure. */
  readonly context: () => string;
  /** What paths start from, such as `value`. */
  readonly root: string;
  /** Replaces the code that says what was wrong. */
  readonly code?: StoreErrorCode;
}

/** Writes JSON that `JSON.parse` turns back into an equal value, or throws, naming the part that would differ. */
export function exactJson(value: unknown, subject: JsonSubject): string {
  const path: (string | number)[] = [];
  const ancestors: unknown[] = [];
  let text = "";

  function refuse(problem: string, code: StoreErrorCode = "UNSTORABLE_VALUE"): never {
    const steps = path.map((step) =>
      /^[a-z_]\w*$/i.test(`${step}`) ? `.${step}` : `[${JSON.stringify(step)}]`,
    );
    throw new StoreError(
      subject.code ?? code,
      `${subject.context()}: ${subject.root}${steps.join("")} ${problem}`,
    );
  }

  // Checked as the text grows, since a small object whose parts are shared can stand for an endless one.
  function emit(piece: string): void {
    if (text.length + piece.length > MAX_ITEM_LENGTH) {
      refuse(
        `takes it past ${MAX_ITEM_LENGTH} characters of JSON. Store less in one item.`,
        "VALUE_TOO_LARGE",
      );
    }
    text += piece;
  }

  function writeMembers(parent: object, keys: Iterable<string | number>, open: string, close: string): void {
    if (ancestors.includes(parent)) refuse("contains itself. Remove the cycle.");
    if (ancestors.push(parent) > MAX_ITEM_DEPTH) {
      refuse(`is nested more than ${MAX_ITEM_DEPTH} deep. Flatten it.`, "VALUE_TOO_DEEP");
    }
    const lost = keyThatJsonLoses(parent);
    if (lost !== undefined) refuse(`has the key ${describe(lost)}, which JSON would drop. Remove it.`);
    emit(open);
    let separator = "";
    for (const key of keys) {
      path.push(key);
      emit(typeof key === "string" ? `${separator}${JSON.stringify(key)}:` : separator);
      write(Reflect.get(parent, key));
      path.pop();
      separator = ",";
    }
    emit(close);
    ancestors.pop();
  }

  function write(part: unknown): void {
    // `JSON.stringify` drops this sign, and `JSON.parse` keeps it.
    if (Object.is(part, -0)) emit("-0");
    else if (isJsonPrimitive(part)) emit(JSON.stringify(part));
    else if (isPlainArray(part)) writeMembers(part, part.keys(), "[", "]");
    else if (isPlainObject(part)) writeMembers(part, Object.keys(part), "{", "}");
    else if (part === undefined) refuse("is undefined, which JSON cannot hold. Leave it out, or use null.");
    else refuse(`is ${describe(part)}, which JSON cannot hold. Convert it to text, a number or plain data.`);
  }

  write(value);
  return text;
}

function isJsonPrimitive(value: unknown): boolean {
  return value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
}

function keyThatJsonLoses(parent: object): PropertyKey | undefined {
  // An array lists its indexes first, so any key after them is a named property.
  const named = Array.isArray(parent) ? Object.keys(parent)[parent.length] : undefined;
  const isEnumerable = (key: symbol): boolean => Object.prototype.propertyIsEnumerable.call(parent, key);
  return named ?? Object.getOwnPropertySymbols(parent).find(isEnumerable);
}
