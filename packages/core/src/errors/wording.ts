const MOST_LISTED = 12;
const LONGEST_QUOTE = 80;

/** Shows a name or other text of the user's in a message, cut short if it is long. */
export function quote(text: string): string {
  return JSON.stringify(text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text);
}

/** Lists names in a message, counting those that would make it too long. */
export function quoteAll(names: Iterable<string>): string {
  const all = [...names];
  const listed = all.slice(0, MOST_LISTED).map(quote).join(", ") || "none";
  return all.length > MOST_LISTED ? `${listed} and ${all.length - MOST_LISTED} more` : listed;
}

/** Shows a primitive as it is, and anything else by its type. */
export function describe(value: unknown): string {
  if (typeof value === "string") return quote(value);
  if (typeof value === "function" || typeof value === "symbol") return `a ${typeof value}`;
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value) && value.constructor.name === "Array") return "an array";
  const type: unknown = Object.getPrototypeOf(value)?.constructor?.name;
  return type === "Object" || type === undefined
    ? "an object"
    : `an instance of ${type || "an unnamed class"}`;
}

/** As `describe`, where a connection is expected: a string may be its address, with a password in it. */
export function describeDiscreetly(value: unknown): string {
  return typeof value === "string" ? "a string" : describe(value);
}

/** Writes the way into a value as code would: `order.lines[2]`. */
export function pathText(root: string, path: readonly PropertyKey[]): string {
  const steps = path.slice(0, MOST_LISTED).map((step) => {
    if (typeof step !== "string") return `[${String(step)}]`;
    return /^[a-z_$][\w$]{0,80}$/i.test(step) ? `.${step}` : `[${quote(step)}]`;
  });
  return `${root}${steps.join("")}${path.length > MOST_LISTED ? "…" : ""}`;
}

function letterPairs(name: string): Set<string> {
  const letters = ` ${name.slice(0, LONGEST_QUOTE).toLowerCase().replace(/[_-]/g, "")} `;
  const pairs = new Set<string>(letters.trim());
  for (let at = 1; at < letters.length; at++) pairs.add(letters.slice(at - 1, at + 1));
  return pairs;
}

/** The sentence that follows an unknown name: the nearest known one, and then all of them. */
export function suggest(name: string, known: Iterable<string>): string {
  const candidates = [...known];
  const wanted = letterPairs(name);
  let nearest: string | undefined;
  let best = 0.3;
  for (const candidate of candidates) {
    const pairs = [...letterPairs(candidate)];
    const shared = pairs.filter((pair) => wanted.has(pair)).length;
    const likeness =
      (2 * shared) / (pairs.length + wanted.size) + (name.startsWith(`${candidate}_`) ? 0.2 : 0);
    if (likeness > best) [nearest, best] = [candidate, likeness];
  }
  return nearest === undefined ? `Use one of: ${quoteAll(candidates)}.` : `Did you mean ${quote(nearest)}?`;
}
