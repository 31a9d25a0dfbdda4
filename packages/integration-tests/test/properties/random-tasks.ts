import { getConfig, interrupt } from "@perdure/core";
import { task } from "@perdure/functional";

export const turn = () => new Promise(setImmediate);

/** Ways in which a node calls tasks. `watch` hears of each task that runs, and of each whose result has come back. */
export function taskStyles(watch) {
  const watched = (name, body) => {
    const recorded = task(name, async (...args) => {
      const key = getConfig().idempotencyKey;
      watch.ran(key);
      return [key, await body(...args)];
    });
    return async (...args) => {
      const [key, result] = await recorded(...args);
      watch.returned(key);
      return result;
    };
  };
  const square = watched("square", async (n) => {
    if (n % 2 === 1) await turn();
    return n * n;
  });
  const both = watched("both", async (n) => [await square(n), await square(n + 1)]);
  const ask = watched("ask", async (question) => [await square(2), interrupt({ question, nth: 7 })]);
  const refuse = watched("refuse", (n) => Promise.reject(Object.assign(new RangeError(`not ${n}`), { n })));

  return {
    "in turn": async () => [await square(1), await square(2), await square(1)],
    "at once": () => Promise.all([1, 2, 3].map((n) => square(n))),
    nested: () => Promise.all([both(1), both(5)]),
    asking: (place) => Promise.all([ask(`${place} left`), ask(`${place} right`), square(3)]),
    caught: async () => [
      await refuse(4).catch((error) => [error instanceof RangeError, error.n]),
      await square(4),
    ],
    // Whichever wins, the node must go on as it began, or the second call would get the other one's result.
    race: async () => {
      const winner = await Promise.race([square(3), both(2)]);
      return (await watched("echo", (value) => value)(String(winner))) === String(winner);
    },
  };
}
