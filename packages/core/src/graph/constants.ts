/** Where a run enters the graph. */
export const START = "__start__";

/** Where a branch of the graph ends. */
export const END = "__end__";

/** The key under which a paused run lists its questions. */
export const INTERRUPT = "__interrupt__";
