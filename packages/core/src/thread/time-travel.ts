import { randomId } from "../engine/ids.ts";
import type { RunConfig } from "../engine/run-config.ts";
import { type Found, findFrame } from "../log/find-frames.ts";
import { callsIn, checkpointId, type Frame, isOpenQuestion } from "../log/frame.ts";
import { FORMAT_VERSION, type StoredWrite } from "../log/records.ts";
import { refusal } from "./answers.ts";
import type { Session } from "./session.ts";

/** The frame that a config names, if it is part of how the thread stands now. */
export function liveFrame({ state }: Session, { configurable }: RunConfig): Frame | undefined {
  const { checkpoint_id: id, checkpoint_ns: ns = "" } = configurable ?? {};
  return [...state.frames.values()].find((frame) =>
    id === undefined ? frame.ns === ns : checkpointId(frame) === id,
  );
}

function find(session: Session, { configurable }: RunConfig): Promise<Found> {
  return findFrame(
    session.reader(),
    session.thread.threadId,
    configurable?.checkpoint_ns ?? "",
    configurable?.checkpoint_id,
  );
}

/** Takes the thread back to the checkpoint that a config names, with none of its tasks begun, under new keys. */
export async function forkAt(session: Session, config: RunConfig): Promise<Frame> {
  const { frame: left } = await find(session, config);
  await session.fork(left.seq, randomId(), left.id);
  const frame = session.state.frames.get(left.id) as Frame;
  if (left.amended) {
    const set = [...left.values].filter(
      ([key, tree]) => JSON.stringify(tree) !== JSON.stringify(frame.values.get(key)),
    );
    session.write({ v: FORMAT_VERSION, t: "amend", in: frame.id, set: set as StoredWrite[], next: [] });
  }
  return frame;
}

/** Gives each of the graphs above a frame a checkpoint on the new branch, so that the latest is the one that counts. */
export function markAncestors(session: Session, frame: Frame): void {
  for (const each of [...session.state.frames.values()])
    if (Object.hasOwn(frame.parents, each.ns)) markFork(session, each);
}

export function markFork(session: Session, { id, mark }: Frame, sibling?: 1): void {
  session.write({
    v: FORMAT_VERSION,
    t: "amend",
    in: id,
    mark: { source: "fork", at: Date.now(), step: mark.step + 1, sibling },
    set: [],
    next: [],
  });
}

/**
 * Takes the thread back to the pause at an earlier checkpoint, for a resume. A question that got its answer
 * there is not asked again by this, or a second click on one button would fork the thread and act twice.
 */
export async function returnToPause(session: Session, config: RunConfig): Promise<void> {
  const { frames } = session.state;
  const id = config.configurable?.checkpoint_id;
  const isReplayed = ({ mark, parentSeq, parentTag }: Frame): boolean =>
    mark.source === "fork" && checkpointId({ seq: parentSeq, tag: parentTag }) === id;
  if (id === undefined || liveFrame(session, config) || [...frames.values()].some(isReplayed)) return;
  const { frame, until } = await find(session, config);
  if (![...callsIn(frame, true)].some(isOpenQuestion)) {
    throw refusal(
      "NOTHING_TO_RESUME",
      session.state,
      `has no open question at ${id}. To answer it anew, replay it with invoke(null) first`,
    );
  }
  await session.fork(until, randomId());
}
