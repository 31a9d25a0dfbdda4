import type { ThreadHeader } from "@perdure/checkpoint";

export type HookName = "onPause" | "onFinish" | "onFailure" | "onCancel";

/** An append, by the lease that it is made under and the head that it goes on from. */
interface Write {
  readonly lease: string;
  readonly head: number;
}

/** What each kind of line says. */
export interface Facts {
  /** `start()` has resolved. */
  accepted: { readonly run: string; readonly thread: string; readonly id: string };
  /** A step's code has begun. `mark` is unique to this execution, and is the step's result. */
  step: {
    readonly run: string;
    readonly step: string;
    readonly mark: string;
    readonly lease: string;
    readonly key: string;
  };
  /** A wait for a signal or an answer has given a value, for the first time or in a replay. */
  received: { readonly run: string; readonly wait: number; readonly value: string };
  undone: { readonly run: string; readonly step: string; readonly key: string };
  hook: { readonly id: string; readonly hook: HookName };
  claimed: Pick<ThreadHeader, "head"> & {
    readonly thread: string;
    readonly lease: string;
    readonly takeover: boolean;
    readonly askedAt: number;
  };
  sent: Write & { readonly thread: string; readonly count: number; readonly digest: string };
  committed: Write;
  refused: Write;
  job: { readonly fate: "dropped" | "doubled" };
  /** With a `thread`, it struck at a commit to that one. */
  struck: { readonly signal: "SIGKILL" | "SIGSTOP"; readonly victim: string; readonly thread?: string };
  down: { readonly server: "database" | "queue"; readonly crash: boolean };
  /** What a runtime's `onError` heard. */
  reported: { readonly error: string; readonly thread: string | undefined };
  /** A worker has ended unasked, or a call that a user would make has failed. */
  broke: { readonly problem: string };
}

export type Kind = keyof Facts;

/** A line of the ledger: `by` is the process that wrote it, and `at` is by {@link now}. */
export type Line<Of extends Kind = Kind> = {
  [Each in Of]: Facts[Each] & { readonly kind: Each; readonly by: string; readonly at: number };
}[Of];

/** Milliseconds on the machine's monotonic clock, which all its processes share. */
export function now(): number {
  return Number(process.hrtime.bigint() / 1000n) / 1000;
}

export function linesOf<Of extends Kind>(lines: readonly Line[], kind: Of): Line<Of>[] {
  return lines.filter((line) => line.kind === kind) as unknown as Line<Of>[];
}

/** Looks lines of one kind up by a key. Each group is in the ledger's order. */
export function indexOf<Of extends Kind>(
  lines: readonly Line[],
  kind: Of,
  keyOf: (line: Line<Of>) => string,
): (key: string) => Line<Of>[] {
  const groups = new Map<string, Line<Of>[]>();
  for (const line of linesOf(lines, kind)) {
    const key = keyOf(line);
    if (!groups.get(key)?.push(line)) groups.set(key, [line]);
  }
  return (key) => groups.get(key) ?? [];
}
