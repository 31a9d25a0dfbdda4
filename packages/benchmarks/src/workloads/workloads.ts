import { dropFirst, editItem, largeDocument, wideState } from "./large-state.ts";
import { addMessages, deltaMessages, messages, turns } from "./messages.ts";
import { firstRead, history } from "./reads.ts";
import { sends, sendsWithState } from "./sends.ts";
import { chain, longGraph, loop, threads } from "./steps.ts";
import { STREAM_WORKLOADS } from "./streams.ts";
import { nestedSubgraphs, subgraphTurns } from "./subgraphs.ts";
import { parallelTasks, resumeAfterTasks, tasks } from "./tasks.ts";
import type { GrowthWorkload, SpeedWorkload, Workload } from "./workload.ts";

export const SPEED_WORKLOADS: readonly SpeedWorkload[] = [
  loop,
  chain,
  sends,
  messages,
  threads,
  tasks,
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
  ...STREAM_WORKLOADS,
  nestedSubgraphs,
  subgraphTurns,
  history,
  parallelTasks,
  resumeAfterTasks,
];

export const WORKLOADS: readonly Workload[] = [...SPEED_WORKLOADS, ...GROWTH_WORKLOADS];
