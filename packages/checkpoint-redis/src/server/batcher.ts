import { setImmediate } from "node:timers";
import { GroupCommit } from "@perdure/checkpoint";
import { type Argument, type RedisClient, send } from "./clients.ts";
import { type ErrorClass, isReply, operationError, storageError } from "./failure.ts";
import type { Link } from "./link.ts";
import type { Access, Program, Script } from "./script.ts";

/** One call of a function of a program. */
export interface Operation {
  readonly name: string;
  readonly access: Access;
  /** The start of the keys that it uses, which holds their hash tag. */
  readonly area: string;
  readonly args: readonly Argument[];
  /** About how many bytes it moves or walks, beyond its arguments. */
  readonly weight?: number;
}

/** The kind of data that a `Batcher` works on. */
export interface Dialect {
  readonly program: Program;
  readonly errors: ErrorClass;
  /** Whether results come as bytes. */
  readonly binary: boolean;
}

type Reply = [failures: [place: number | string, text: Argument][], results: unknown[]];

/** A script holds up the whole server, so a batch is kept to some milliseconds. */
const MAX_COUNT = 512;
export const MAX_BATCH_SIZE: number = 2 * 1024 * 1024;
/** A large call gets a millisecond more for each of this many characters. */
const SIZE_PER_MS = 1024;

export interface BatcherOptions {
  readonly link: Link;
  readonly dialect: Dialect;
  readonly areas: readonly string[];
  /** Over how many queues the areas are dealt. Each has one call under way. A call to a cluster reaches one area. */
  readonly lanes: number;
  /** Whether operations go out at once, ahead of those that wait for the event loop's turn to end. */
  readonly urgent: boolean;
  /** Awaited before each call. */
  readonly prepare: () => Promise<void> | undefined;
}

/** Sends the operations that are ready together as one script call. Those of one area keep their order. */
export class Batcher {
  readonly #options: BatcherOptions;
  readonly #queues: ReadonlyMap<string, GroupCommit<Operation> | undefined>;

  constructor(options: BatcherOptions) {
    const { areas, lanes, urgent } = options;
    const queues = Array.from(
      { length: lanes },
      () =>
        new GroupCommit<Operation>({
          commit: (batch) => this.#commit(batch),
          schedule: (flush) => (urgent ? queueMicrotask(flush) : setImmediate(flush)),
          maxCount: MAX_COUNT,
          maxSize: MAX_BATCH_SIZE / lanes,
        }),
    );
    this.#options = options;
    this.#queues = new Map(areas.map((area, at) => [area, queues[at % lanes]]));
  }

  run<Result>(operation: Operation): Promise<Result> {
    const size = sizeOf(operation) + (operation.weight ?? 0);
    return (this.#queues.get(operation.area) as GroupCommit<Operation>).submit(operation, size);
  }

  async #commit(batch: readonly Operation[]): Promise<unknown[]> {
    const { link, dialect, prepare } = this.#options;
    const { program, errors, binary } = dialect;
    const script = program[accessOf(batch)];
    const area = batch[0]?.area;
    // While a slot moves between nodes, its keys are on both, and a script could fail halfway. Naming a key
    // that never exists makes both nodes answer TRYAGAIN until the move is over.
    const args: Argument[] = [script.sha, "2", `${area}layout`, `${area}absent`];
    let size = 0;
    for (const operation of batch) {
      args.push(operation.name, operation.area, String(operation.args.length));
      for (const argument of operation.args) args.push(argument);
      size += sizeOf(operation);
    }
    try {
      const preparing = prepare();
      if (preparing !== undefined) await preparing;
      const call = (client: RedisClient): Promise<Reply> => evaluate(client, script, args, binary);
      const [failures, results] = await link.use(call, Math.floor(size / SIZE_PER_MS));
      for (const [place, text] of failures) results[Number(place)] = operationError(errors, String(text));
      return results;
    } catch (thrown) {
      const error = storageError(errors, thrown);
      // Nothing ran, and group commit halves the batch until what needs no memory gets through.
      if (isReply(thrown, "OOM") && batch.some(({ access }) => access !== "grow")) throw error;
      return batch.map(() => error);
    }
  }
}

function accessOf(batch: readonly Operation[]): Access {
  if (batch.some(({ access }) => access === "grow")) return "grow";
  return batch.some(({ access }) => access === "maintain") ? "maintain" : "read";
}

function sizeOf({ args }: Operation): number {
  let size = 0;
  for (const argument of args) size += argument.length;
  return size;
}

async function evaluate(
  client: RedisClient,
  script: Script,
  args: Argument[],
  binary: boolean,
): Promise<Reply> {
  try {
    return (await send(client, "evalsha", args, binary)) as Reply;
  } catch (error) {
    // A server forgets its scripts when it restarts.
    if (!isReply(error, "NOSCRIPT")) throw error;
    return (await send(client, "eval", args.with(0, script.source), binary)) as Reply;
  }
}
