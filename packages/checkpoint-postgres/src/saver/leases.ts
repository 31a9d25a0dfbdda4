import {
  type ClaimRequest,
  type ClaimResult,
  encodeText,
  headerOf,
  type LeaseRequest,
  type LogRecord,
  newGeneration,
  type ReleaseRequest,
  type Renewal,
} from "@perdure/checkpoint";
import type { Pool } from "pg";
import type { Database } from "../database/database.ts";
import { storedUpdate, type ThreadRow, threadFromRow } from "./thread-row.ts";

/** Makes claims in one statement, which can write a thread only once. So a further claim of it gets no result. */
export async function claimAll(
  database: Database,
  requests: readonly ClaimRequest[],
): Promise<(ClaimResult | undefined)[]> {
  const firsts = new Map<string, object>();
  requests.forEach((request, place) => {
    if (firsts.has(request.threadId)) return;
    const { generation, head } = request.known ?? {};
    const known = { known_generation: generation && encodeText(generation), known_head: head };
    firsts.set(request.threadId, { ...storedLease(request, place), generation: newGeneration(), ...known });
  });
  const rows = await database.call<[place: string, seq: string | null, data: string]>("perdure_claim", [
    JSON.stringify([...firsts.values()]),
  ]);
  const answers = requests.map(() => ({ json: "", records: [] as LogRecord[] }));
  for (const [place, seq, data] of rows) {
    const answer = answers[Number(place)] as (typeof answers)[number];
    if (seq === null) answer.json = data;
    else answer.records.push({ seq: Number(seq), data });
  }
  return answers.map(({ json, records }, place) => {
    if (json === "") return undefined;
    const [now, row]: [number, ThreadRow] = JSON.parse(json);
    const header = headerOf(threadFromRow(row).state);
    if (row.token !== requests[place]?.token) return { claimed: false, header, now };
    // Sorting here spares the server from sorting the records' text. They all but always come in order.
    return {
      claimed: true,
      takeover: row.takeover,
      header,
      records: records.sort((a, b) => a.seq - b.seq),
      now,
    };
  });
}

export async function renew(
  database: Database,
  pool: Pool,
  leases: readonly LeaseRequest[],
): Promise<Renewal[]> {
  const nameOf = ({ threadId, token }: LeaseRequest): string => JSON.stringify([threadId, token]);
  const lasts = new Map(leases.map((lease, place) => [nameOf(lease), storedLease(lease, place)]));
  const counters = await database.callForJson<Record<number, number>>(
    "perdure_renew",
    [JSON.stringify([...lasts.values()])],
    pool,
  );
  return leases.map((lease) => {
    const mail = counters?.[lasts.get(nameOf(lease))?.place as number];
    return mail === undefined ? { held: false } : { held: true, mail };
  });
}

export async function release(database: Database, request: ReleaseRequest): Promise<void> {
  const id = encodeText(request.threadId);
  const update = storedUpdate({ header: request.header, release: request });
  await database.call("perdure_release", [id, encodeText(request.token), update]);
}

function storedLease(
  { threadId, token, leaseMs }: LeaseRequest,
  place: number,
): { place: number; id: string; token: string; lease: number } {
  return { place, id: encodeText(threadId), token: encodeText(token), lease: leaseMs };
}
