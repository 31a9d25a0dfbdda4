import { dropFirst, editItem, largeDocument, wideState } from "./large-state.ts";
import { addMessages, deltaMessages, messages, turns } from "./messages.ts";
import { firstRead, history } from "./reads.ts";
import { sends, sendsWithState } from "./sends.ts";
import { chain, longGraph, loop, threads } from "./steps.ts";
import { streamUpdates, streamValues } from "./streams.ts";
import type { GrowthWorkload, SpeedWorkload, Workload } from "./workload.ts";

export const SPEED_WORKLOADS: readonly SpeedWorkload[] = [
  loop,
  chain,
  sends,
  messages,
  threads,
  firstRead,
  deltaMessages,
];

export const GROWTH_WORKLOADS: readonly GrowthWorkload[] = [
  longGraph,
  wideState,
  largeDocument,
  sendsWithState,
  editItem,
  dropFirst,
  addMessages,
  turns,
  streamValues,
  streamUpdates,
  history,
];

export const WORKLOADS: readonly Workload[] = [...SPEED_WORKLOADS, ...GROWTH_WORKLOADS];
