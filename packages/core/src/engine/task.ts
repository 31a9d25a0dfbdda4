import { quote } from "../errors/wording.ts";
import type { AnyCommand } from "../graph/command.ts";
import { START } from "../graph/constants.ts";
import type { PlanKey, PlanNode } from "../graph/plan.ts";
import type { Journal } from "../log/frame.ts";
import type { StoredWrite } from "../log/records.ts";
import type { Timeout } from "../policies/timeout.ts";
import { taskId } from "./ids.ts";
import type { Stopper } from "./stopper.ts";

/** One value for one key. */
export interface Write {
  readonly key: PlanKey;
  value: unknown;
  readonly overwrite: boolean;
  /** For a write that a subgraph made first: what the ids of its messages were made from there. */
  readonly origin: string | undefined;
}

/** A `Send`, checked against the plan. */
export interface Dispatch {
  readonly node: PlanNode;
  readonly args: unknown;
  readonly timeout: Timeout | undefined;
}

/** Something that is to run in the next step. */
export type Target = PlanNode | Dispatch;

export function isDispatch(target: Target): target is Dispatch {
  return "args" in target;
}

export function nodeOfTarget(target: Target): PlanNode {
  return isDispatch(target) ? target.node : target;
}

/** Whoever made some writes: a task, or the caller. */
export interface Writer {
  readonly name: string;
  /** The same on every replay. */
  readonly id: string;
  readonly writes: readonly Write[] | undefined;
}

/** How a message starts that blames a writer. */
export function subjectOf(name: string): string {
  return name === START ? "The input" : `Node ${quote(name)}`;
}

export function nodeOf(writer: string): string | undefined {
  return writer === START ? undefined : writer;
}

/** What a task's id is made from. */
export interface Lineage {
  readonly seed: string;
}

/** Why work has stopped with neither a result nor an error, to go on in a later call. */
export type Halt = "paused" | "drained";

const NOWHERE: readonly Target[] = [];

/** One run of one node in one step. */
export class Task implements Writer, Dispatch {
  readonly node: PlanNode;
  readonly name: string;
  /** Its input, if a `Send` made it. */
  args: unknown;
  readonly timeout: Timeout | undefined;
  /** Its place among the step's `Send`s, or -1. */
  readonly send: number;
  /** Its place in the checkpoint's list of tasks, by which the log names it; -1 if it stands in for `updateState`. */
  readonly slot: number;
  readonly #lineage: Lineage;
  readonly #pass: number;
  #id: string | undefined = undefined;

  /** Set once the node has returned. */
  writes: readonly Write[] | undefined = undefined;
  /** Where its commands lead. */
  commands: readonly Target[] = NOWHERE;
  /** Where its commands and routers lead. Its fixed edges are in the plan. */
  goto: readonly Target[] = NOWHERE;
  /** Its commands to the parent graph. */
  exits: readonly AnyCommand[] | undefined = undefined;
  /** Whether its routers have run too. Then the task is finished. */
  routed = false;
  /** Its writes as they were when it returned, until the log has them. */
  unsaved: StoredWrite[] | undefined = undefined;
  /** Whether the log has its result. */
  saved = false;
  halt: Halt | undefined = undefined;
  failure: { readonly error: unknown } | undefined = undefined;
  /** The node's error, once its error handler has taken its place. */
  handling: { readonly error: unknown } | undefined = undefined;
  /** While it runs. */
  stopper: Stopper | undefined = undefined;
  /** The calls that it has made, where there is no log to hold them, for its retries. */
  journal: Journal | undefined = undefined;
  /** The output keys of the graphs that it has called, and how many calls that was. */
  childOutputs: Set<readonly PlanKey[]> | undefined = undefined;
  childCount: number | undefined = undefined;

  constructor(target: Target, slot: number, send: number, lineage: Lineage, pass: number) {
    const dispatch = isDispatch(target) ? target : undefined;
    this.node = dispatch ? dispatch.node : (target as PlanNode);
    this.name = this.node.name;
    this.args = dispatch?.args;
    this.timeout = dispatch?.timeout ?? this.node.timeout;
    this.send = send;
    this.slot = slot;
    this.#lineage = lineage;
    this.#pass = pass;
  }

  get id(): string {
    this.#id ??= taskId(this.#lineage.seed, this.#pass, this.name, this.send);
    return this.#id;
  }

  set id(id: string) {
    this.#id = id;
  }

  /** The name under which its work is streamed. */
  get label(): string {
    return this.handling ? this.node.handlerName : this.name;
  }

  /** Forgets what the node returned, so that it runs again. */
  dropResult(): void {
    this.writes = this.unsaved = this.exits = undefined;
    this.commands = this.goto = NOWHERE;
    this.routed = this.saved = false;
  }

  /** Fails the task over what it returned. The node will run again. */
  refuse(error: unknown): void {
    this.failure = { error };
    if (this.name !== START) this.dropResult();
  }
}

/** Makes a step's tasks, in the order in which their writes apply. */
export function toTasks(targets: readonly Target[], lineage: Lineage, pass: number): Task[] {
  const tasks: Task[] = [];
  let sends = 0;
  for (const target of targets)
    tasks.push(new Task(target, tasks.length, isDispatch(target) ? sends++ : -1, lineage, pass));
  return tasks.length > 1 ? tasks.sort(inWriteOrder) : tasks;
}

/** Nodes that edges triggered come first, by the code points of their names; then `Send`s, as they were sent. */
export function inWriteOrder(a: { name: string; send?: number }, b: { name: string; send?: number }): number {
  const [first = -1, second = -1] = [a.send, b.send];
  if (first >= 0 || second >= 0) return first - second;
  let at = 0;
  while (at < a.name.length && a.name[at] === b.name[at]) at++;
  return (a.name.codePointAt(at) ?? -1) - (b.name.codePointAt(at) ?? -1);
}
