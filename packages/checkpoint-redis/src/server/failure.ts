import { isPerdureError, type PerdureError, type SaverErrorCode } from "@perdure/checkpoint";

export type StorageCode = Extract<SaverErrorCode, `STORAGE_${string}`>;

/** A failure that is worded already. The saver and the store each give it their own class. */
export class Failure extends Error {
  readonly code: StorageCode;

  constructor(code: StorageCode, message: string) {
    super(message);
    this.code = code;
  }
}

export type ErrorClass = new (code: StorageCode, message: string, options?: ErrorOptions) => PerdureError;

/** What Redis's own errors mean, by their text. The first match counts. */
const REPLIES: readonly (readonly [pattern: RegExp, code: StorageCode, advice: string])[] = [
  [
    /^(LOADING|BUSY|TRYAGAIN|CLUSTERDOWN|MASTERDOWN|NOREPLICAS|ERR max number of clients)\b/,
    "STORAGE_UNAVAILABLE",
    "Redis cannot serve the call now. Try again shortly.",
  ],
  [/^READONLY\b/, "STORAGE_UNAVAILABLE", "This Redis server is a replica. Connect to its master."],
  [/^OOM\b/, "STORAGE_FULL", "Redis is out of memory. Raise maxmemory, or delete what you no longer need."],
  [
    /^MISCONF\b/,
    "STORAGE_FULL",
    "Redis cannot write to its disk. Check the disk's space and the server's log.",
  ],
  [
    /^(WRONGPASS|NOAUTH)\b/,
    "STORAGE_FAILED",
    "Redis refused the login. Check the user name and the password.",
  ],
  [/^NOPERM\b/, "STORAGE_FAILED", "The Redis user lacks a permission. Grant it with ACL SETUSER."],
  [
    /^(MOVED|CROSSSLOT)\b/,
    "STORAGE_FAILED",
    'This server is part of a cluster. Pass { cluster: true } or a Cluster client, with no "{}" in its keyPrefix.',
  ],
  [
    /cluster support disabled/,
    "STORAGE_FAILED",
    "This server is not part of a cluster. Connect without `cluster`.",
  ],
  [
    /^(ERR )?LAYOUT_TOO_NEW\b/,
    "STORAGE_TOO_NEW",
    "A later release laid out the keys under this prefix. Upgrade @perdure/checkpoint-redis.",
  ],
  [
    /^(ERR )?(LAYOUT_FOREIGN|WRONGTYPE)\b/,
    "STORAGE_FOREIGN",
    "Redis holds keys under this prefix that Perdure did not write. Choose another prefix.",
  ],
  [
    /^(ERR )?DAMAGED\b/,
    "STORAGE_DAMAGED",
    "Something else changed Perdure's keys. Restore them from a backup.",
  ],
];

/** Gives an error of the driver, or a `Failure`, its code and advice. */
export function storageError(As: ErrorClass, thrown: unknown): PerdureError {
  if (isPerdureError(thrown)) return thrown;
  if (thrown instanceof Failure) return new As(thrown.code, thrown.message);
  const cause: Error & { command?: unknown } =
    (thrown as { lastNodeError?: Error }).lastNodeError ?? (thrown as Error);
  // The driver attaches the command's arguments, which hold the records of every thread in the batch.
  delete cause.command;
  const [code, advice] = cause.name === "ReplyError" ? explainReply(cause.message) : explainLocal(cause);
  return new As(code, `${advice} (${cause.message || (cause as NodeJS.ErrnoException).code})`, { cause });
}

/** The error for one operation that a script refused or could not finish. */
export function operationError(As: ErrorClass, reply: string): PerdureError {
  const [code, advice] = explainReply(reply);
  return new As(code, `${advice} (${reply})`);
}

/** Whether Redis refused a call with an error that starts with this word. */
export function isReply(error: unknown, word: string): boolean {
  return error instanceof Error && error.message.startsWith(`${word} `);
}

function explainReply(reply: string): [StorageCode, string] {
  const [, code, advice] = REPLIES.find(([pattern]) => pattern.test(reply)) ?? [];
  return [code ?? "STORAGE_FAILED", advice ?? "Redis refused the call."];
}

function explainLocal(error: NodeJS.ErrnoException): [StorageCode, string] {
  if (error instanceof RangeError)
    return ["STORAGE_FAILED", "The call is too large to send. Write less at once."];
  if (/CERT|SIGNATURE|^ERR_(SSL|TLS)/.test(error.code ?? "")) {
    return ["STORAGE_FAILED", "TLS to Redis failed. Check the URL's scheme and the server's certificate."];
  }
  return ["STORAGE_UNAVAILABLE", "Redis cannot be reached. Check that it runs, and its address."];
}
