import { resolve } from "node:path";
import { Command, type Saver } from "@perdure/core";
import { listFolder } from "../files/list-folder.ts";
import { ResearchError } from "../research-error.ts";
import type { Context } from "./context.ts";
import type { Decision } from "./decision.ts";
import { researchGraph } from "./graph.ts";
import { draftOf, type Research } from "./state.ts";
import { describeStatus } from "./status.ts";

const GRAPH_NAME = "research";

type Graph = ReturnType<typeof researchGraph.compile>;

export interface AgentOptions {
  readonly checkpointer: Saver;
  readonly context: Context;
  /** How long after this process dies another may continue its research. */
  readonly leaseMs: number;
  readonly onProgress: (line: string) => void;
}

/** What can be done with researches. Each is one thread of the graph, and its drafts are that thread's history. */
export class ResearchAgent {
  readonly #options: AgentOptions;
  readonly #graph: Graph;

  constructor(options: AgentOptions) {
    const { checkpointer, leaseMs } = options;
    this.#options = options;
    this.#graph = researchGraph.compile({ name: GRAPH_NAME, checkpointer, leaseMs });
  }

  /** Runs a new research until a draft waits for a decision, or the folder proves to have nothing. */
  async start(name: string, path: string, question: string): Promise<Research> {
    const folder = resolve(path);
    const request = { name, question, folder, ...(await listFolder(folder)) };
    if ((await this.#graph.getState(this.#config(name))).status !== "new") {
      throw new ResearchError(
        "NAME_TAKEN",
        `${name} exists already. See it with "show", or choose another name.`,
      );
    }
    // If another process has just taken the name, waiting for our turn would replace its research.
    return await this.#run(name, { request }, "reject");
  }

  /** Answers by the question's id, so that the answer cannot reach a draft that has taken this one's place. */
  async decide(name: string, decision: Decision, draftNumber?: number): Promise<Research> {
    const research = await this.get(name);
    const [question] = research.interrupts;
    if (!question || (draftNumber !== undefined && draftNumber !== research.values.draft?.number)) {
      throw new ResearchError(
        "NOT_WAITING",
        `Your answer was not used. ${name}: ${describeStatus(research)}.`,
      );
    }
    const after = await this.#run(name, new Command({ resume: { [question.id]: decision } }));
    const { reportProblem } = after.values;
    if (reportProblem === undefined) return after;
    throw new ResearchError(
      "REPORT_FAILED",
      `${reportProblem} The draft still waits: approve it with another --out.`,
    );
  }

  /** Takes up a research that failed or lost its process, from its last committed step. Leaves any other as it is. */
  async continue(name: string): Promise<Research> {
    const research = await this.get(name);
    if (research.status === "done" || research.interrupts.length > 0) return research;
    if (research.status === "running")
      this.#options.onProgress("Waiting for the last process's lease to end");
    return await this.#run(name, null);
  }

  /** Forks the thread where a draft was made, and puts that draft to the person. Later drafts stay in history. */
  async rewind(name: string, draftNumber: number): Promise<Research> {
    const { config } = await this.draft(name, draftNumber);
    const { draftsMade } = (await this.get(name)).values;
    // Written in the reviewer's place, which would otherwise send the draft back as it did before.
    await this.#graph.updateState(
      config,
      new Command({ update: { draftsMade }, goto: "askPerson" }),
      "review",
    );
    return await this.#run(name, null);
  }

  async get(name: string): Promise<Research> {
    const research = await this.#graph.getState(this.#config(name));
    if (research.status !== "new") return research;
    throw new ResearchError(
      "UNKNOWN_RESEARCH",
      `There is no research named ${name}. See them all with "list".`,
    );
  }

  /** The checkpoint at which each draft was made, on any branch, oldest first. */
  async drafts(name: string): Promise<Research[]> {
    const earliest = new Map<number, Research>();
    for await (const each of this.#graph.getStateHistory(this.#config(name))) {
      if (each.values.draft) earliest.set(each.values.draft.number, each);
    }
    return [...earliest].sort(([a], [b]) => a - b).map(([, checkpoint]) => checkpoint);
  }

  async draft(name: string, number: number): Promise<Research> {
    await this.get(name);
    const found = (await this.drafts(name)).find(({ values }) => draftOf(values).number === number);
    if (found) return found;
    throw new ResearchError("UNKNOWN_DRAFT", `${name} has no draft ${number}. See them all with "drafts".`);
  }

  /** Every research by its name, oldest first. */
  async *list(): AsyncGenerator<[name: string, Research]> {
    let cursor: string | undefined;
    do {
      const page = await this.#options.checkpointer.list({ graph: GRAPH_NAME, cursor, limit: 100 });
      for (const { threadId } of page.threads) yield [threadId, await this.get(threadId)];
      cursor = page.cursor;
    } while (cursor !== undefined);
  }

  async #run(
    name: string,
    input: Parameters<Graph["stream"]>[0],
    multitaskStrategy?: "reject",
  ): Promise<Research> {
    const progress = await this.#graph.stream(input, {
      ...this.#config(name),
      multitaskStrategy,
      streamMode: "custom",
    });
    for await (const line of progress) this.#options.onProgress(String(line));
    return await this.get(name);
  }

  #config(name: string) {
    return { configurable: { thread_id: name }, context: this.#options.context };
  }
}
