import { MemorySaver } from "@perdure/checkpoint-memory";
import { Command } from "@perdure/core";
import { copyThread, deleteThread, pruneThread } from "@perdure/core/retention";
import fc from "fast-check";
import { expect, test } from "vitest";
import { graphSpec } from "../properties/graph-spec.ts";
import { buildGraph } from "../properties/random-graph.ts";
import { masked, show } from "../properties/show.ts";
import { collect } from "../support/async.ts";
import { intercept } from "../support/intercept.js";
import { onEachSaver } from "../support/savers.ts";

const SEED = Number(process.env.PERDURE_SEED ?? 20_270_102);
const SCALE = Number(process.env.PERDURE_SCALE ?? 1);
const CRASH = new Error("The process died.");
const WATCH = { ran() {}, returned() {} };

const move = fc.record({
  kind: fc.constantFrom(
    ...["go on", "go on", "go on", "input", "update", "steer", "crash", "rollback", "move"],
    ...["replay", "replay", "replay a subgraph", "input there", "update there", "resume there"],
  ),
  pick: fc.nat(40),
  keep: fc.option(fc.integer({ min: 1, max: 12 }), { freq: 3 }),
});

/** The code with which the engine refused what a random graph did. Any trouble with the log is thrown on. */
function refusalIn(error) {
  const { code } = error.errors?.[0] ?? error;
  if (!code || /^LOG_|_CHECKPOINT$|^CHECKPOINT_/.test(code)) throw error;
  return code;
}

/** One thread, used as the moves say. Each call is made as by a new process, so that all comes from the log. */
class Side {
  constructor(spec, saver) {
    this.saver = saver;
    this.spec = spec;
    this.config = { configurable: { thread_id: "t" }, recursionLimit: 100, durability: spec.durability };
  }

  graph(around) {
    return buildGraph(this.spec, intercept(this.saver, around), WATCH);
  }

  history(config = this.config) {
    return collect(this.graph().getStateHistory(config));
  }

  /** The thread, and its last `count` checkpoints: as listed, as read by id, and with their subgraphs' own. */
  async view(count) {
    const graph = this.graph();
    const listed = (await this.history()).slice(0, count);
    const byId = [];
    const inside = [];
    for (const { config, tasks, metadata } of listed) {
      byId.push(await graph.getState(config, { subgraphs: true }));
      for (const { state } of tasks) {
        const all = state && metadata.source === "loop" ? await this.history(state) : [];
        const since = listed.at(-1).config.configurable.checkpoint_id;
        inside.push(all.filter((snapshot) => snapshot.config.configurable.checkpoint_id >= since));
      }
    }
    return { now: await graph.getState(this.config, { subgraphs: true }), listed, byId, inside };
  }

  /** Makes a move, going back no further than `reach` checkpoints, and gives its result or its error's code. */
  async make({ kind, pick }, reach) {
    try {
      return await this.#make(kind, pick, (await this.history())[pick % reach]);
    } catch (error) {
      return refusalIn(error);
    }
  }

  async #make(kind, pick, earlier) {
    const [graph, { config }] = [this.graph(), this];
    const input = { inputs: pick, tick: 1, own0: [{ rows: [`input ${pick} `.repeat(9)] }] };
    const update = { tick: 1000, prose: `edit ${pick} `.repeat(40) };
    const now = await graph.getState(config);
    const there = { ...config, ...earlier?.config };
    const answer = ({ interrupts }) => {
      const [first] = interrupts.toSorted((a, b) => (show(a.value) < show(b.value) ? -1 : 1));
      return first && new Command({ resume: { [first.id]: first.value.nth } });
    };
    if (kind === "input" || !earlier) return graph.invoke(input, config);
    if (kind === "update") return void (await graph.updateState(config, update, "n0"));
    if (kind === "update there") return void (await graph.updateState(there, update, "n0"));
    if (kind === "steer") return graph.invoke(new Command({ update }), config);
    if (kind === "input there") return graph.invoke(input, there);
    if (kind === "replay") return graph.invoke(null, there);
    if (kind === "resume there" && answer(earlier)) return graph.invoke(answer(earlier), there);
    if (kind === "replay a subgraph" && earlier.metadata.source === "loop") {
      const child = earlier.tasks.find(({ state }) => state)?.state;
      const [latest] = child ? await this.history(child) : [];
      const isSince = latest?.config.configurable.checkpoint_id > earlier.config.configurable.checkpoint_id;
      if (isSince) return graph.invoke(null, { ...config, ...latest.config });
    }
    return graph.invoke(answer(now) ?? (now.next.length > 0 ? null : input), config);
  }

  /** Starts a run whose process dies after some appends. Tells whether it did. */
  async crash(pick) {
    let appends = 0;
    const dying = this.graph((method, _request, proceed) => {
      if (method === "append" && appends++ > pick % 3) throw CRASH;
      return proceed();
    });
    const outcome = dying.invoke({ tick: 1, prose: "doomed" }, { ...this.config, durability: "sync" });
    return (await outcome.catch((error) => error)) === CRASH;
  }
}

onEachSaver("a pruned thread and its twin in memory", (open, locate) => {
  test(
    "whenever and however far a random thread is pruned, what survives and what follows are as in an unpruned twin",
    async () => {
      const saver = await open();
      const seen = { prunings: 0, crashes: 0, forks: 0, subgraphs: 0 };
      await fc.assert(
        fc.asyncProperty(graphSpec, fc.array(move, { minLength: 4, maxLength: 9 }), async (spec, moves) => {
          await deleteThread(saver, "t");
          const [side, twin] = [new Side(spec, saver), new Side(spec, new MemorySaver())];
          const prune = async (keep) => {
            const [length, before] = [(await side.history()).length, await side.view(keep)];
            if (await pruneThread(side.saver, "t", { keep })) seen.prunings++;
            expect(show(await side.view(keep))).toBe(show(before));
            expect(await pruneThread(side.saver, "t", { keep })).toBe(false);
            const left = await side.history();
            const standing = left.findIndex(({ config }) => show(config) === show(before.now.config));
            expect(left.length).toBe(Math.max(Math.min(keep, length), standing + 1));
            seen.subgraphs += before.inside.flat().length;
            seen.forks += left.filter(({ metadata }) => metadata.source === "fork").length;
          };

          for (const step of moves) {
            if (step.kind === "move") {
              if ((await side.history()).length === 0) continue;
              const away = new MemorySaver();
              await copyThread(saver, "t", { saver: away, identical: true });
              await deleteThread(saver, "t");
              await copyThread(away, "t", { saver, identical: true });
            } else if (step.kind === "crash" || step.kind === "rollback") {
              const crashed = [await side.crash(step.pick), await twin.crash(step.pick)];
              fc.pre(crashed[0] === crashed[1]);
              if (crashed[0]) seen.crashes++;
              await prune(step.keep ?? 2);
              const [input, multitaskStrategy] = step.kind === "crash" ? [null] : [{ tick: 7 }, "rollback"];
              for (const each of crashed[0] ? [side, twin] : [])
                await each
                  .graph()
                  .invoke(input, { ...each.config, multitaskStrategy })
                  .catch(refusalIn);
            } else {
              const reach = Math.max((await side.history()).length, 1);
              expect(masked(await side.make(step, reach))).toBe(masked(await twin.make(step, reach)));
            }
            if (step.keep) await prune(step.keep);
            const count = Math.min((await side.history()).length, 6);
            const [ours, theirs] = [await side.view(count), await twin.view(count)];
            expect(masked([ours.now, ours.byId])).toBe(masked([theirs.now, theirs.byId]));
          }
        }),
        {
          seed: SEED,
          numRuns: (locate().backend === "memory" ? 40 : 15) * SCALE,
          unbiased: true,
          endOnFailure: true,
        },
      );
      for (const [what, count] of Object.entries(seen)) expect(count, what).toBeGreaterThan(1);
    },
    120_000 * SCALE,
  );
});
