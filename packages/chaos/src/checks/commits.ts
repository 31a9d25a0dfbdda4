import { indexOf, type Line, linesOf } from "../ledger/events.ts";
import { digestOf } from "../seams/watch-saver.ts";
import type { Evidence } from "./evidence.ts";

const idOf = ({ lease, head }: Line<"sent" | "committed">): string => `${lease}/${head}`;

/** One append, however often it was sent. */
interface Append {
  readonly sent: Line<"sent">;
  readonly confirmed: Line<"committed"> | undefined;
  /** The log has these records, right after the head that the writer knew. */
  readonly stored: boolean;
}

function appendsOf({ lines, logs }: Evidence): Append[] {
  const [sendings, confirmations] = [indexOf(lines, "sent", idOf), indexOf(lines, "committed", idOf)];
  return linesOf(lines, "sent")
    .filter((sent) => sendings(idOf(sent))[0] === sent)
    .map((sent) => ({
      sent,
      confirmed: confirmations(idOf(sent))[0],
      stored: digestOf(logs.get(sent.thread)?.slice(sent.head, sent.head + sent.count) ?? []) === sent.digest,
    }));
}

/** Each append that the saver confirmed is in the log, where its writer meant it to be. */
export function* checkKept(evidence: Evidence): Generator<string> {
  for (const { sent, confirmed, stored } of appendsOf(evidence))
    if (confirmed && !stored)
      yield `thread ${sent.thread} lacks what ${sent.by} committed after record ${sent.head}`;
}

/** No append took effect that was first sent when a later lease on its thread had been granted. */
export function* checkFence(evidence: Evidence): Generator<string> {
  const { lines } = evidence;
  const claims = indexOf(lines, "claimed", ({ thread }) => thread);
  const alike = indexOf(lines, "sent", ({ thread, head, digest }) => `${thread}/${head}/${digest}`);
  const crashes = linesOf(lines, "down").filter(({ server, crash }) => server === "database" && crash);
  for (const { sent, confirmed, stored } of appendsOf(evidence)) {
    const { thread, head, digest, lease } = sent;
    // A writer may die before it hears. Then the log tells, unless another has sent the very same records.
    const unrivalled = alike(`${thread}/${head}/${digest}`).every((other) => other.lease === lease);
    if (!confirmed && !(stored && unrivalled)) continue;
    const own = claims(thread).find((claim) => claim.lease === lease);
    const later = claims(thread).find((claim) => {
      if (claim === own || claim.at > sent.at) return false;
      if (own === undefined || claim.head > head) return true;
      // A saver may forget a claim in a crash, until a commit follows it. The earlier lease then holds again.
      const forgotten = crashes.some(({ at }) => claim.askedAt < at && at < (confirmed?.at ?? Infinity));
      return (claim.askedAt > own.at || claim.head > own.head) && !forgotten;
    });
    if (later)
      yield `${sent.by} committed to thread ${thread} after record ${head}, when ${later.by} had taken it`;
  }
}
