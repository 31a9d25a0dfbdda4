import { setImmediate as nextTurn } from "node:timers/promises";
import { buildGraph } from "./build-graph.ts";
import { errorOf, historyOf, snapshotOf, textOf, valuesOf } from "./observe.ts";
import { chunksOf } from "./observe-stream.ts";
import { nodesOf } from "./random-spec.ts";

export const CONFLICT = "INVALID_CONCURRENT_GRAPH_UPDATE";
const FAILURE = "The node failed.";
const THREAD = { configurable: { thread_id: "thread" } };
const QUIET_TURNS = 12;

/** One library's graph and thread. It takes moves that name no ids, and tells what it saw without any. */
export class Side {
  /** What its nodes and routers have really done. */
  features = new Set();
  /** The thread as it stands and its checkpoints, oldest first, as the library gave them. */
  state = undefined;
  history = [];
  /** The questions that have had an answer. */
  answered = new Set();
  /** Places in the history: where a `Command` was given, and where the last plain answer was. */
  steered = new Set();
  plainAnswerAt = undefined;
  failedNode = undefined;
  hasJustFailed = false;
  hasTravelled = false;
  #ran = [];

  constructor(library, spec) {
    this.library = library;
    this.spec = spec;
    this.nodes = new Map(nodesOf(spec).map((node) => [node.name, node]));
    const world = {
      saw: (feature) => this.features.add(feature),
      ran: (what) => this.#ran.push(what),
      failOnce: (name) => this.#failOnce(name),
    };
    this.graph = buildGraph(library, spec, world, spec.saved ? new library.MemorySaver() : undefined);
  }

  get questions() {
    return this.state?.interrupts ?? this.state?.tasks.flatMap(({ interrupts }) => interrupts) ?? [];
  }

  async play(move) {
    this.#ran = [];
    this.#note(move);
    const chunks = [];
    const outcome = await this.#call(move, chunks).then(
      (result) => ({ result: valuesOf(result) }),
      (error) => ({ error: errorOf(error) }),
    );
    this.hasJustFailed = outcome.error === FAILURE;
    const seen = { ...outcome, ran: this.#ran.sort() };
    // After two writes to one plain key, LangGraph drops its unread chunks and cannot read the thread.
    if (outcome.error === CONFLICT) return seen;
    if (move.stream) seen.chunks = chunksOf(this.nodes, chunks, move);
    return this.spec.saved ? { ...seen, ...(await this.#read()) } : seen;
  }

  #note({ kind, at, questions }) {
    this.hasTravelled ||= at !== undefined;
    const head = this.history.length - 1;
    if (kind === "steer") this.steered.add(head);
    if (kind !== "answer") return;
    if (!questions) this.plainAnswerAt = head;
    for (const text of questions ?? this.questions.map(({ value }) => textOf(value))) this.answered.add(text);
  }

  async #call(move, chunks) {
    const config = move.at === undefined ? THREAD : this.history[move.at].config;
    if (move.kind === "update") return void (await this.graph.updateState(config, move.update, move.asNode));
    const options = { ...config, ...move.stream, recursionLimit: 200 };
    if (!move.stream) return this.graph.invoke(this.#inputOf(move), options);
    for await (const chunk of await this.graph.stream(this.#inputOf(move), options)) chunks.push(chunk);
  }

  #inputOf({ kind, input, update, goto, answer, questions }) {
    const { Command } = this.library;
    if (kind === "input") return structuredClone(input);
    if (kind === "continue") return null;
    if (kind === "steer") return new Command({ update, goto });
    if (!questions) return new Command({ resume: answer });
    const asked = this.questions.filter(({ value }) => questions.includes(textOf(value)));
    return new Command({
      resume: Object.fromEntries(asked.map(({ id, value }) => [id, `${answer} to ${value.stamp}`])),
    });
  }

  async #read() {
    this.state = await this.graph.getState(THREAD, { subgraphs: true });
    this.history = await this.#historyAt(THREAD);
    // Allowed difference: LangGraph writes a `Command` into the checkpoint before it as well.
    const history = historyOf(this, this.history).map((shown, at) =>
      this.steered.has(at) ? { step: shown.step, source: shown.source, parent: shown.parent } : shown,
    );
    return { state: snapshotOf(this, this.state, true), history, children: await this.#childHistories() };
  }

  /** The histories of the subgraph nodes that the root's last steps ran. */
  async #childHistories() {
    const histories = [];
    const updated = this.history
      .filter(({ metadata }) => metadata.source === "update")
      .map(({ parentConfig }) => parentConfig?.configurable.checkpoint_id);
    for (const [at, { tasks, config }] of [...this.history.entries()].slice(-3)) {
      // Allowed difference: a task that is still due after an update is the same task, with the same subgraph.
      if (this.steered.has(at) || updated.includes(config.configurable.checkpoint_id)) continue;
      for (const { name, state } of tasks) {
        const { child } = this.nodes.get(name) ?? {};
        // The others differ in the ways that `taskOf` lists.
        if (!child?.asNode || child.checkpointer !== undefined || child.spec.single) continue;
        if (this.failedNode?.startsWith(name)) continue;
        histories.push(historyOf(this, await this.#historyAt(state)));
      }
    }
    if (histories.flat().length > 0) this.features.add("history of a subgraph");
    return histories;
  }

  async #historyAt(config) {
    const snapshots = [];
    for await (const snapshot of this.graph.getStateHistory(config)) snapshots.unshift(snapshot);
    return snapshots;
  }

  /** One node fails, once, when all else has come to rest: which siblings an error cuts short is down to timing. */
  async #failOnce(name) {
    if (this.failedNode || name !== [...this.nodes.values()].find((node) => node.fails).name) return;
    this.failedNode = name;
    for (let quiet = 0, seen = -1; quiet < QUIET_TURNS; quiet++) {
      if (seen !== this.#ran.length) [quiet, seen] = [0, this.#ran.length];
      await nextTurn();
    }
    this.features.add("failing node");
    throw new Error(FAILURE);
  }
}
