/* Turns requests into what the scripts take, and what they give into results. */
import { createHash } from "node:crypto";
import * as rules from "@perdure/checkpoint";

/** A thread as a script describes it, or nothing for one that does not exist. */
export type ThreadReply = [id: string, state: string, head: string, metadata: string] | [];

/** A number in a reply. It is a string if the client has `stringNumbers`. */
export type Integer = number | string;

/** The writer of a record that a compaction put. No token is encoded to this. */
export const NO_WRITER = "\\";

/** A limit that Lua and Redis both read as a whole number. */
export function finiteLimit(limit: number): number {
  return Math.min(limit, 2 ** 31 - 2);
}

export function encodePosition({ head, generation }: rules.LogPosition): string {
  return `${head} ${rules.encodeText(generation)}`;
}

/** Adds a record's score and member to a list of arguments. */
export function pushRecord(args: string[], seq: number, writer: string, data: string): void {
  args.push(String(seq), `${seq} ${writer}\n${data}`);
}

export function decodeRecord(member: string): rules.LogRecord {
  return { seq: Number.parseInt(member, 10), data: member.slice(member.indexOf("\n") + 1) };
}

export function decodeEntry(key: string, stored: string): rules.StoredEntry {
  const { seq: position, data: value } = decodeRecord(stored);
  return { key, value, position };
}

/** Header fields as the state holds them. Those that are `undefined` are left out of its JSON. */
export function encodeHeader(header: Partial<rules.HeaderFields> | undefined): object | undefined {
  if (header === undefined) return undefined;
  const { status, graph, wakeAt, version } = header;
  return {
    status: status && rules.encodeText(status),
    graph: graph && rules.encodeText(graph),
    wakeAt: typeof wakeAt === "number" ? String(wakeAt) : wakeAt,
    version: typeof version === "number" ? String(version) : version,
  };
}

/** All that an append or a release does beside adding records, or "" if that is nothing. */
export function encodeChanges(
  request: rules.ThreadUpdate & Pick<rules.AppendRequest, "putEntries" | "removeEntries">,
): string {
  const { putEntries, removeEntries } = request;
  if (!rules.updatesThread(request) && !putEntries?.length && !removeEntries?.length) return "";
  return JSON.stringify({
    snapshot: request.snapshot,
    header: encodeHeader(request.header),
    mailSeen: request.release?.mailSeen,
    put: putEntries?.map(({ key, value }) => [rules.encodeText(key), value]),
    remove: removeEntries?.map(rules.encodeText),
  });
}

/** A name of fixed length for a metadata label, whose value may be of any size. */
export function labelDigest(label: string): string {
  return createHash("sha256").update(label).digest("base64url").slice(0, 22);
}

export function encodeMetadata(metadata: rules.ThreadMetadata): string {
  const labels = rules.metadataLabels(metadata).map(labelDigest);
  return JSON.stringify(
    Object.entries(metadata).map(([key, value], at) => [
      JSON.stringify(key),
      JSON.stringify(value),
      labels[at],
    ]),
  );
}

export function decodeThread([id, json, head, metadata]: ThreadReply): rules.NumberedThread | undefined {
  if (id === undefined) return undefined;
  const stored = JSON.parse(json as string);
  const fields: [key: string, value: string][] = JSON.parse(metadata as string);
  const state: rules.ThreadState = {
    threadId: rules.decodeText(id),
    generation: stored.generation,
    head: Number(head),
    snapshot: stored.snapshot,
    status: rules.decodeText(stored.status),
    wakeAt: numberOrNull(stored.wakeAt),
    graph: stored.graph === undefined ? null : rules.decodeText(stored.graph),
    version: numberOrNull(stored.version),
    leaseExpiresAt: numberOrNull(stored.leaseExpiresAt),
    mail: stored.mail,
    mailSeen: stored.mailSeen,
    createdAt: stored.createdAt,
    updatedAt: stored.updatedAt,
    metadata: Object.fromEntries(fields.map(([key, value]) => [JSON.parse(key), JSON.parse(value)])),
    token: stored.token ?? null,
    takeover: stored.takeover === true,
    mailAt: stored.mailAt,
    lastPosition: stored.lastPosition,
    labelled: stored.labels !== undefined,
  };
  return { number: stored.number, state };
}

/** For the reply of an operation that always has a thread. */
export function decodeState(reply: ThreadReply): rules.ThreadState {
  return (decodeThread(reply) as rules.NumberedThread).state;
}

function numberOrNull(text: string | undefined): number | null {
  return text === undefined ? null : Number(text);
}
