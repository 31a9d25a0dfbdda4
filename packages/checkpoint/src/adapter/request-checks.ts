import type {
  AppendRequest,
  ClaimRequest,
  CompactRequest,
  DeleteRequest,
  Entry,
  Fence,
  LeaseRequest,
  ListRequest,
  LogPosition,
  MetadataRequest,
  PostRequest,
  ReadEntriesRequest,
  ReadRequest,
  ReleaseRequest,
} from "../saver-requests.ts";
import {
  checkChoice,
  checkEach,
  checkHeader,
  checkInteger,
  checkMetadata,
  checkName,
  checkNumber,
  checkObject,
  checkText,
  invalidField,
} from "./field-checks.ts";

const TOKEN = /^[A-Za-z0-9-]{1,64}$/;
const DIRECTIONS = ["forward", "backward"];

/** Throws `INVALID_SAVER_REQUEST` for a bad `claim`. */
export function checkClaim(request: ClaimRequest): void {
  checkLease("request", request);
  // Only a claim stores a token. Anywhere else, one of the wrong form simply holds no lease.
  if (!TOKEN.test(request.token)) {
    throw invalidField("token", "1 to 64 ASCII letters, digits and hyphens", request.token);
  }
  if (request.known !== undefined) checkPosition("known", request.known);
}

/** Throws `INVALID_SAVER_REQUEST` for a bad `append`. */
export function checkAppend(request: AppendRequest): void {
  checkFence(request);
  checkPosition("request", request);
  const { records, snapshot, putEntries, removeEntries, release } = request;
  checkEach("records", records, checkText);
  if (records.length === 0) throw invalidField("records", "at least one record", records);
  if (snapshot !== undefined) checkInteger("snapshot", snapshot, 0, request.head + records.length);
  checkHeader("header", request.header);
  if (putEntries !== undefined) checkEach("putEntries", putEntries, checkEntry);
  if (removeEntries !== undefined) checkEach("removeEntries", removeEntries, checkName);
  if (release !== undefined) checkInteger("mailSeen", release?.mailSeen);
}

/** Throws `INVALID_SAVER_REQUEST` for a bad `release`. */
export function checkRelease(request: ReleaseRequest): void {
  checkFence(request);
  checkInteger("mailSeen", request.mailSeen);
  checkHeader("header", request.header);
}

/** Throws `INVALID_SAVER_REQUEST` for a bad `renew`. */
export function checkRenew(leases: readonly LeaseRequest[]): void {
  checkEach("leases", leases, checkLease);
}

/** Throws `INVALID_SAVER_REQUEST` for a bad `post`. */
export function checkPost(request: PostRequest): void {
  checkThread(request);
  checkEntry("request", request);
  checkHeader("create", request.create);
}

/** Throws `INVALID_SAVER_REQUEST` for a bad `read`. */
export function checkRead(request: ReadRequest): void {
  checkThread(request);
  checkPaging(request, 0);
  if (request.from !== undefined && request.from !== "snapshot") checkInteger("from", request.from);
}

/** Throws `INVALID_SAVER_REQUEST` for a bad `readEntries`. */
export function checkReadEntries(request: ReadEntriesRequest): void {
  checkThread(request);
  checkPaging(request, 0);
  if (request.key !== undefined) checkName("key", request.key);
  if (request.prefix !== undefined) checkName("prefix", request.prefix);
  if (request.after !== undefined) checkInteger("after", request.after);
}

/** Throws `INVALID_SAVER_REQUEST` for a bad `list`. Its cursor is checked by `planListing`. */
export function checkList(request: ListRequest): void {
  checkObject("request", request);
  checkPaging(request, 1);
  if (request.status !== undefined) checkName("status", request.status);
  if (request.graph !== undefined) checkName("graph", request.graph);
  if (request.version !== undefined) checkNumber("version", request.version);
  if (request.updatedBefore !== undefined) checkNumber("updatedBefore", request.updatedBefore);
  checkChoice("due", request.due, [true]);
  checkChoice("orderBy", request.orderBy, ["createdAt", "updatedAt"]);
  checkMetadata(request.metadata);
}

/** Throws `INVALID_SAVER_REQUEST` for a bad `setMetadata`. */
export function checkSetMetadata(request: MetadataRequest): void {
  checkThread(request);
  checkMetadata(request.set);
  if (request.remove !== undefined) checkEach("remove", request.remove, checkText);
}

/** Throws `INVALID_SAVER_REQUEST` for a bad `delete`. */
export function checkDelete(request: DeleteRequest): void {
  checkFence(request);
  checkInteger("mail", request.mail);
}

/** Throws `INVALID_SAVER_REQUEST` for a bad `compact`. */
export function checkCompact(request: CompactRequest): void {
  checkDelete(request);
  checkPosition("request", request);
  checkInteger("snapshot", request.snapshot, 0, request.head);
  checkEach("remove", request.remove, (_, range) => {
    checkInteger("first record to remove", range?.[0]);
    checkInteger("last record to remove", range[1], range[0]);
  });
  checkEach("put", request.put, (_, record) => {
    checkInteger("seq", record?.seq, 1, request.head);
    checkText("data", record.data);
  });
  if (request.removeEntries !== undefined) checkEach("removeEntries", request.removeEntries, checkName);
}

/** Throws `INVALID_SAVER_REQUEST` for a bad `publish`. */
export function checkPublish(channel: string, message: string): void {
  checkName("channel", channel);
  checkText("message", message);
}

/** Throws `INVALID_SAVER_REQUEST` for a bad `subscribe`. */
export function checkSubscribe(channel: string, listener: unknown): void {
  checkName("channel", channel);
  if (typeof listener !== "function") throw invalidField("listener", "a function", listener);
}

function checkThread(request: { readonly threadId: string }): void {
  checkName("threadId", request?.threadId);
}

function checkFence(request: Fence): void {
  checkThread(request);
  checkName("token", request.token);
}

function checkLease(field: string, request: LeaseRequest): void {
  checkObject(field, request);
  checkFence(request);
  checkNumber("leaseMs", request.leaseMs);
  if (request.leaseMs < 0) throw invalidField("leaseMs", "0 or more", request.leaseMs);
}

function checkPosition(field: string, position: LogPosition): void {
  checkObject(field, position);
  checkName("generation", position.generation);
  checkInteger("head", position.head);
}

function checkEntry(field: string, entry: Entry): void {
  checkObject(field, entry);
  checkName("key", entry.key);
  checkText("value", entry.value);
}

function checkPaging(request: Pick<ReadRequest, "limit" | "direction">, leastLimit: number): void {
  if (request.limit !== Infinity) checkInteger("limit", request.limit, leastLimit);
  checkChoice("direction", request.direction, DIRECTIONS);
}
