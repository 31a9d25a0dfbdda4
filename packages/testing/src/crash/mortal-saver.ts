import type {
  AppendRequest,
  AppendResult,
  PostRequest,
  Saver,
  TransactionalSaver,
} from "@perdure/checkpoint";
import type { CallLog } from "./call-log.ts";
import { describeCommit, recordsOf } from "./describe-commit.ts";
import type { MortalCode } from "./mortal-code.ts";
import type { CrashPoint } from "./report.ts";

/** Decides whether a process dies at a commit. */
export interface Fate {
  /** Counts a commit that holds this, and tells on which side of it the process dies, if it does. */
  commit(holds: string): CrashPoint["side"] | undefined;
  /** Hears of the death. */
  died(): void;
}

type Transact = TransactionalSaver<unknown>["transact"];
const ROLL_BACK = new Error("The process died before its transaction committed.");

/** One process's connection to a saver. From its death on, no call reaches the saver and none is answered. */
export class MortalSaver {
  readonly saver: Saver;
  readonly #real: Saver;
  readonly #code: MortalCode;
  readonly #calls: CallLog;
  readonly #fate: Fate;
  readonly #inFlight = new Set<Promise<unknown>>();

  constructor(real: Saver, code: MortalCode, calls: CallLog, fate: Fate) {
    [this.#real, this.#code, this.#calls, this.#fate] = [real, code, calls, fate];
    const { transact } = real as Partial<TransactionalSaver<unknown>>;
    const pass =
      <Request, Result>(method: (request: Request) => Promise<Result>) =>
      (request: Request): Promise<Result> =>
        this.#call(() => method.call(real, request));
    const saver: Saver & { transact: Transact | undefined } = {
      claim: pass(real.claim),
      release: pass(real.release),
      renew: pass(real.renew),
      read: pass(real.read),
      readEntries: pass(real.readEntries),
      list: pass(real.list),
      setMetadata: pass(real.setMetadata),
      compact: pass(real.compact),
      delete: pass(real.delete),
      append: pass((request) => this.#append(request)),
      post: pass((request) => this.#post(request)),
      transact: transact && pass((body) => this.#transact(transact, body)),
      // There is one process at a time, and so nobody to tell.
      publish: async () => {},
      subscribe: async () => async () => {},
    };
    this.saver = saver;
  }

  /** Resolves when all that was sent before the death has arrived. */
  async drained(): Promise<void> {
    await Promise.allSettled(this.#inFlight);
  }

  #call<Result>(call: () => Promise<Result>): Promise<Result> {
    const reply = new Promise<Result>((resolve, reject) => {
      if (this.#code.dead) return;
      const sent: Promise<unknown> = call()
        .then(
          (result) => this.#code.dead || resolve(result),
          (error: unknown) => this.#code.dead || reject(error),
        )
        .then(() => this.#inFlight.delete(sent));
      this.#inFlight.add(sent);
    });
    return this.#code.waitFor(reply);
  }

  /** Tells whether the commit is to be stored. */
  #reach(holds: string): boolean {
    const side = this.#fate.commit(holds);
    if (side === undefined) return true;
    this.#code.dead = true;
    this.#fate.died();
    return side === "after";
  }

  /** Gives what to do once the append is stored, and throws if it must not be. */
  #send(request: AppendRequest, holds?: string): () => void {
    const records = recordsOf(request);
    const stored = this.#calls.sending(records);
    if (this.#code.dead || !this.#reach(holds ?? describeCommit(records, this.#calls))) throw ROLL_BACK;
    return () => {
      stored();
      if (!this.#code.dead) this.#calls.heard(records);
    };
  }

  async #append(request: AppendRequest): Promise<AppendResult> {
    const stored = this.#send(request);
    const result = await this.#real.append(request);
    stored();
    return result;
  }

  async #post(request: PostRequest): ReturnType<Saver["post"]> {
    if (!this.#reach(describePost(request))) throw ROLL_BACK;
    return await this.#real.post(request);
  }

  async #transact(transact: Transact, body: Parameters<Transact>[0]): Promise<AppendResult> {
    let stored = (): void => {};
    const seal = (request: AppendRequest): AppendRequest => {
      stored = this.#send(request, "a task's transaction");
      return request;
    };
    const result = await transact.call(this.#real, (connection) => {
      if (this.#code.dead) throw ROLL_BACK;
      const request = body(connection);
      return request instanceof Promise ? request.then(seal) : seal(request);
    });
    stored();
    return result;
  }
}

function describePost({ key, create }: PostRequest): string {
  if (create) return "the request to start";
  if (key.includes("signal/")) return "a signal";
  return key.includes("cancel/") ? "the request to cancel" : "that a hook has succeeded";
}
