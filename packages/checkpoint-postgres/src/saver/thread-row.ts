import {
  decodeText,
  encodeText,
  type HeaderFields,
  metadataLabels,
  type NumberedThread,
  type ThreadMetadata,
  type ThreadUpdate,
} from "@perdure/checkpoint";

/** `jsonb` would refuse NUL and reorder keys, so it holds each key and value as JSON text. */
type StoredMetadata = Record<string, [label: string, valueJson: string]>;

/** A row of `perdure_threads`, as `to_json` gives it. */
export interface ThreadRow {
  readonly number: number;
  readonly id: string;
  readonly generation: string;
  readonly head: number;
  readonly snapshot: number;
  readonly status: string;
  readonly wake_at: number | null;
  readonly graph: string | null;
  readonly version: number | null;
  readonly token: string | null;
  readonly takeover: boolean;
  readonly lease_expires_at: number | null;
  readonly mail: number;
  readonly mail_seen: number;
  readonly mail_at: number;
  readonly created_at: number;
  readonly updated_at: number;
  readonly metadata: StoredMetadata | null;
}

export function threadFromRow(row: ThreadRow): NumberedThread {
  const pairs = Object.entries(row.metadata ?? {}).map(([key, [, value]]) => `${key}:${value}`);
  const state = {
    threadId: decodeText(row.id),
    generation: row.generation,
    head: row.head,
    snapshot: row.snapshot,
    status: decodeText(row.status),
    wakeAt: row.wake_at,
    graph: row.graph && decodeText(row.graph),
    version: row.version,
    leaseExpiresAt: row.lease_expires_at,
    mail: row.mail,
    mailSeen: row.mail_seen,
    createdAt: row.created_at,
    updatedAt: row.updated_at,
    metadata: JSON.parse(`{${pairs.join()}}`),
    token: row.token,
    takeover: row.takeover,
    mailAt: row.mail_at,
    // Positions come from a sequence here.
    lastPosition: 0,
    labelled: row.metadata !== null,
  };
  return { number: row.number, state };
}

/** Reads a column that is `to_json` of a thread, or null for none. */
export function parseThread(json: string | null | undefined): NumberedThread | undefined {
  return typeof json === "string" ? threadFromRow(JSON.parse(json)) : undefined;
}

export function storedMetadata(metadata: ThreadMetadata): StoredMetadata {
  const labels = metadataLabels(metadata);
  return Object.fromEntries(
    Object.entries(metadata).map(([key, value], at) => [
      JSON.stringify(key),
      [labels[at] as string, JSON.stringify(value)],
    ]),
  );
}

/** Header fields for the functions' JSON arguments, in which those that stay as they are do not appear. */
export function storedHeader(header: Partial<HeaderFields> | undefined): object | undefined {
  if (header === undefined) return undefined;
  const { status, graph, version, wakeAt } = header;
  return {
    status: status && encodeText(status),
    graph: graph && encodeText(graph),
    version,
    wake_at: wakeAt,
  };
}

/** An update as the functions take it. */
export function storedUpdate({ snapshot, header, release }: ThreadUpdate): object {
  return { snapshot, ...storedHeader(header), touch: header && true, seen: release?.mailSeen };
}
