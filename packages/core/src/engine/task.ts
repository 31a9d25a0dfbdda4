import { quote } from "../errors/wording.ts";
import { START } from "../graph/constants.ts";
import type { PlanKey, PlanNode } from "../graph/plan.ts";
import type { StoredWrite } from "../log/records.ts";
import type { Attempt } from "./attempt.ts";
import { taskId } from "./ids.ts";

/** One value for one key. */
export interface Write {
  readonly key: PlanKey;
  value: unknown;
  readonly overwrite: boolean;
}

/** A `Send`, checked against the plan. */
export interface Dispatch {
  readonly node: PlanNode;
  readonly args: unknown;
}

/** Something that is to run in the next step. */
export type Target = PlanNode | Dispatch;

export function isDispatch(target: Target): target is Dispatch {
  return "args" in target;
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

/** One run of one node in one step. */
export class Task implements Writer {
  readonly node: PlanNode;
  readonly name: string;
  /** Its input, if a `Send` made it. */
  readonly args: unknown;
  /** Its place among the step's `Send`s, or -1. */
  readonly send: number;
  /** Its place in the checkpoint's list of tasks, by which the log names it. */
  readonly slot: number;
  readonly #lineage: Lineage;
  readonly #pass: number;
  #knownId: string | undefined = undefined;

  /** Set once the node has returned. */
  writes: readonly Write[] | undefined = undefined;
  /** Where its commands lead. */
  commands: readonly Target[] = NOWHERE;
  /** Where its commands and routers lead. Its fixed edges are in the plan. */
  goto: readonly Target[] = NOWHERE;
  /** Whether its routers have run too. Then the task is finished. */
  routed = false;
  /** Its writes as they were when it returned, until the log has them. */
  unsaved: StoredWrite[] | undefined = undefined;
  /** Its update for the stream, until the log has it. */
  unannounced: unknown = undefined;
  /** Whether it is waiting for an answer. */
  waiting = false;
  failure: { readonly error: unknown } | undefined = undefined;
  /** While it runs. */
  attempt: Attempt | undefined = undefined;

  constructor(target: Target, slot: number, send: number, lineage: Lineage, pass: number) {
    const dispatched = isDispatch(target);
    this.node = dispatched ? target.node : target;
    this.name = this.node.name;
    this.args = dispatched ? target.args : undefined;
    this.send = send;
    this.slot = slot;
    this.#lineage = lineage;
    this.#pass = pass;
  }

  get id(): string {
    this.#knownId ??= taskId(this.#lineage.seed, this.#pass, this.name, this.send);
    return this.#knownId;
  }

  /** Fails the task over what it returned. Unless that is committed already, the node will run again. */
  refuse(error: unknown): void {
    this.failure = { error };
    if (this.unsaved === undefined && this.unannounced === undefined) return;
    this.writes = this.unsaved = this.unannounced = undefined;
    this.routed = false;
  }
}

const NOWHERE: readonly Target[] = [];

/** Makes a step's tasks, in the order in which their writes apply. */
export function toTasks(targets: readonly Target[], lineage: Lineage, pass: number): Task[] {
  const tasks: Task[] = [];
  let sends = 0;
  for (const target of targets) {
    tasks.push(new Task(target, tasks.length, isDispatch(target) ? sends++ : -1, lineage, pass));
  }
  return tasks.length > 1 ? tasks.sort(inWriteOrder) : tasks;
}

/** Nodes that edges triggered come first, by the code points of their names; then `Send`s, as they were sent. */
export function inWriteOrder(a: Pick<Task, "name" | "send">, b: Pick<Task, "name" | "send">): number {
  if (a.send >= 0 || b.send >= 0) return a.send - b.send;
  let at = 0;
  while (at < a.name.length && a.name[at] === b.name[at]) at++;
  return (a.name.codePointAt(at) ?? -1) - (b.name.codePointAt(at) ?? -1);
}
