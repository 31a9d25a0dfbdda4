import { ANYTHING, checkOptions, type OptionRules, TEXT } from "../errors/check-options.ts";
import type { Send } from "./send.ts";

/** An update as `[key, value]` pairs, in which a key may come more than once. */
export type UpdatePairs = readonly (readonly [string, unknown])[];

/** A command whose update, in either form, fits `Update`. */
export type CommandFor<Update, Answer = unknown> = Command<
  Answer | Readonly<Record<string, Answer>>,
  Update | UpdatePairs
>;

/** A command that is not checked against any graph's types. */
export type AnyCommand = Command<unknown, unknown>;

/** What a `Command` can carry. */
export interface CommandParams<Resume = unknown, Update = unknown, Node extends string = string> {
  /** Writes to the state: an update, or a list of `[key, value]` pairs. */
  readonly update?: Update | UpdatePairs | undefined;
  /** What runs next, besides what the node's edges lead to. */
  readonly goto?: Node | Send<Node> | readonly (Node | Send<Node>)[] | undefined;
  /** `Command.PARENT` ends this subgraph, and applies the command in the graph above it. */
  readonly graph?: "__parent__" | undefined;
  /** As input to a paused thread: the answer to its question, or an object of answers by interrupt id. */
  readonly resume?: Resume | undefined;
  /** Who gave the answer. Stored with it. */
  readonly answeredBy?: string | undefined;
}

const RULES: OptionRules<CommandParams> = {
  update: ANYTHING,
  goto: ANYTHING,
  graph: [(value) => value === Command.PARENT, "Command.PARENT"],
  resume: ANYTHING,
  answeredBy: TEXT,
};

/**
 * Returned by a node, updates the state and picks what runs next. Given as input, resumes or steers a thread.
 *
 * @example
 * return new Command({ update: { approved: true }, goto: "pay" });
 * await graph.invoke(new Command({ resume: "yes" }), config);
 */
export class Command<Resume = never, Update = never, Node extends string = string> {
  static readonly PARENT = "__parent__";
  readonly update: Update | UpdatePairs | undefined;
  readonly goto: readonly (Node | Send<Node>)[];
  readonly graph: "__parent__" | undefined;
  readonly resume: Resume | undefined;
  readonly answeredBy: string | undefined;

  constructor(params: CommandParams<Resume, Update, Node>) {
    checkOptions("Command", params, RULES);
    const { goto } = params;
    this.update = params.update;
    this.goto = goto === undefined || goto === null ? [] : Array.isArray(goto) ? goto : [goto as Node];
    this.graph = params.graph;
    this.resume = params.resume;
    this.answeredBy = params.answeredBy;
  }
}

export function isCommand(value: unknown): value is AnyCommand {
  return value instanceof Command;
}
