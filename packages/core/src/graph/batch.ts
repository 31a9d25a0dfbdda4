import type { RunConfig } from "../engine/run-config.ts";
import { BOOLEAN, COUNT, checkOptions, type OptionRules } from "../errors/check-options.ts";
import { GraphError } from "../errors/graph-error.ts";

export interface BatchOptions {
  /** How many inputs run at once. By default the config's `maxConcurrency`, or else all. */
  readonly maxConcurrency?: number | undefined;
  /** Gives an input's error in place of its output. Otherwise the first error starts no more, and is thrown when the rest have ended. */
  readonly returnExceptions?: boolean | undefined;
}

const RULES: OptionRules<BatchOptions> = { maxConcurrency: COUNT, returnExceptions: BOOLEAN };

export async function runBatch(
  invoke: (input: unknown, config: RunConfig | undefined) => Promise<unknown>,
  inputs: readonly unknown[],
  config: RunConfig | readonly RunConfig[] | undefined,
  options: BatchOptions,
  defaults: RunConfig | undefined,
): Promise<unknown[]> {
  checkOptions("batch()", options, RULES);
  if (!Array.isArray(inputs) || (Array.isArray(config) && config.length !== inputs.length)) {
    throw new GraphError(
      "INVALID_INPUT",
      "batch() takes a list of inputs, and one config or a list with one for each input.",
    );
  }
  const configAt = (at: number): RunConfig | undefined =>
    Array.isArray(config) ? config[at] : (config as RunConfig);
  const outputs: unknown[] = [];
  const errors: unknown[] = [];
  let next = 0;
  const work = async (): Promise<void> => {
    while (next < inputs.length && errors.length === 0) {
      const at = next++;
      outputs[at] = await invoke(inputs[at], configAt(at)).catch((error: unknown) =>
        options.returnExceptions ? error : errors.push(error),
      );
    }
  };
  const workers = Math.min(
    inputs.length,
    options.maxConcurrency ?? configAt(0)?.maxConcurrency ?? defaults?.maxConcurrency ?? Infinity,
  );
  await Promise.all(Array.from({ length: workers }, work));
  if (errors.length > 0) throw errors[0];
  return outputs;
}
