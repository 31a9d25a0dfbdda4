import { loopGraph } from "./graphs.ts";
import { range, sampleText } from "./sample-data.ts";
import { invokeTrial } from "./trials.ts";
import type { Bench, GrowthWorkload, Trial } from "./workload.ts";

const TEXT_BYTES = 100;

interface Item {
  id: number;
  text: string;
  revision: number;
}

function sampleItems(count: number): Item[] {
  return range(count).map((id) => ({ id, text: sampleText(id, TEXT_BYTES), revision: 0 }));
}

/**
 * Loops over a state with these keys and a step count. `change` gives each step's update, and the result is
 * checked against the same updates applied to a plain object.
 */
async function changeTrial<Data extends object>(
  { library, store, steps }: Bench,
  data: Data,
  change: (data: Data, step: number) => Partial<Data>,
): Promise<Trial> {
  type State = Data & { count: number };
  const { Annotation } = library;
  const input: State = { ...data, count: 0 };
  const advance = (state: State): Partial<State> =>
    ({ ...change(state, state.count), count: state.count + 1 }) as Partial<State>;
  const keys = Object.fromEntries(Object.keys(input).map((key) => [key, Annotation()]));
  const graph = loopGraph(library, await store.open(), {
    state: Annotation.Root(keys) as { State: unknown } as { State: State },
    node: async (state) => advance(state),
    until: ({ count }) => count >= steps,
  });
  const expected = structuredClone(input);
  while (expected.count < steps) Object.assign(expected, advance(expected));
  return invokeTrial(graph, { units: steps, input, expected });
}

export const wideState: GrowthWorkload = {
  name: "wide-state",
  title: (size) => `${size} keys, one changed a step`,
  unit: "step",
  size: 100,
  prepare(bench) {
    const keys = Object.fromEntries(range(bench.size).map((at) => [`key${at}`, at]));
    return changeTrial(bench, keys, (state, step) => {
      const key = `key${step % bench.size}`;
      return { [key]: (state[key] ?? 0) + 1 };
    });
  },
};

export const largeDocument: GrowthWorkload = {
  name: "large-document",
  title: (size) => `An unchanging document of ${size} sections`,
  unit: "step",
  size: 500,
  prepare(bench) {
    const sections = sampleItems(bench.size).map((body) => ({
      heading: `Section ${body.id}`,
      parts: [body],
    }));
    return changeTrial(bench, { document: { sections }, excerpt: "" }, ({ document }, step) => ({
      excerpt: document.sections[step % bench.size]?.parts[0]?.text.slice(0, 8),
    }));
  },
};

export const editItem: GrowthWorkload = {
  name: "edit-item",
  title: (size) => `Editing the middle one of ${size} items`,
  unit: "step",
  size: 500,
  prepare: (bench) =>
    changeTrial(bench, { items: sampleItems(bench.size) }, ({ items }, step) => ({
      items: items.map((item, at) => (at === items.length >> 1 ? { ...item, revision: step + 1 } : item)),
    })),
};

export const dropFirst: GrowthWorkload = {
  name: "drop-first",
  title: (size) => `Dropping the first of ${size} items`,
  unit: "step",
  size: 500,
  prepare: (bench) =>
    changeTrial(bench, { items: sampleItems(bench.size) }, ({ items }) => ({ items: items.slice(1) })),
};
