import { isPerdureError, type Saver } from "@perdure/checkpoint";
import type { Program } from "../engine/program.ts";
import { type RunConfig, threadIdOf } from "../engine/run-config.ts";
import { COUNT, checkOptions, type OptionRules, RECORD } from "../errors/check-options.ts";

import { findFrame, findFrames } from "../log/find-frames.ts";

import { LogReader, LogRewritten, readSteadily } from "../log/log-reader.ts";
import { Encoder } from "../values/encoder.ts";
import { sameValue } from "../values/same-value.ts";
import {
  type CheckpointMetadata,
  emptySnapshot,
  metadataOfFrame,
  type StateSnapshot,
  toSnapshot,
} from "./state-snapshot.ts";
import { programFor } from "./stored-program.ts";

export interface HistoryOptions {
  /** The most checkpoints to give. */
  readonly limit?: number | undefined;
  /** Only checkpoints that are older than this one, such as a snapshot's `config`. */
  readonly before?: RunConfig | undefined;
  /** Only checkpoints whose metadata has these values. */
  readonly filter?: Partial<CheckpointMetadata> | undefined;
}

const RULES: OptionRules<HistoryOptions> = { limit: COUNT, before: RECORD, filter: RECORD };

/** A graph as it stands, or at one checkpoint. */
export function readState(
  root: Program,
  saver: Saver,
  config: RunConfig,
  subgraphs: boolean,
): Promise<StateSnapshot> {
  const threadId = threadIdOf(config);
  const { checkpoint_id: id, checkpoint_ns: ns = "" } = config.configurable ?? {};
  return readSteadily(async () => {
    const reader = await LogReader.open(saver, threadId, id === undefined ? undefined : 0);
    if (reader === undefined && id === undefined) return emptySnapshot(threadId);
    const found = await findFrame(reader, threadId, ns, id).catch((error: unknown) => {
      // A thread that has never run has records if its mail was encrypted anew.
      if (id !== undefined || ns || !isPerdureError(error, "UNKNOWN_CHECKPOINT")) throw error;
    });
    if (!found) return emptySnapshot(threadId);
    const { frame, current } = found;
    return toSnapshot(programFor(root, frame), frame, {
      current,
      midStep: id === undefined,
      expand: subgraphs ? root : undefined,
    });
  });
}

/** A graph's checkpoints, on all branches, newest first. */
export async function* readHistory(
  root: Program,
  saver: Saver,
  config: RunConfig,
  options: HistoryOptions,
): AsyncGenerator<StateSnapshot, void> {
  checkOptions("getStateHistory()", options, RULES);
  const threadId = threadIdOf(config);
  if (config.configurable?.checkpoint_id !== undefined)
    return yield await readState(root, saver, config, false);
  const wanted = Object.entries(options.filter ?? {}).map(
    ([key, value]) => [key, new Encoder().encodeWhole(value, "The filter", key, undefined)] as const,
  );
  const bound = options.before && String(options.before.configurable?.checkpoint_id);
  let before =
    bound === undefined
      ? Infinity
      : (
          await readSteadily(async () =>
            findFrame(await LogReader.open(saver, threadId, 0), threadId, "", bound),
          )
        ).frame.seq;
  let left = options.limit ?? Infinity;
  for (;;) {
    try {
      const reader = await LogReader.open(saver, threadId, 0);
      for await (const { frame, current } of reader
        ? findFrames(reader, config.configurable?.checkpoint_ns ?? "", before)
        : []) {
        const metadata = metadataOfFrame(frame);
        before = frame.seq;
        if (!wanted.every(([key, tree]) => sameValue(metadata[key as keyof CheckpointMetadata], tree)))
          continue;
        yield toSnapshot(programFor(root, frame), frame, { current });
        if (--left === 0) break;
      }
      return;
    } catch (error) {
      if (!(error instanceof LogRewritten)) throw error;
    }
  }
}
