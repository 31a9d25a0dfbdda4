import { Writer } from "@perdure/checkpoint-conformance";
import { expect, it } from "vitest";
import { openSaver, scratchSchema } from "../../test/scratch-schemas.ts";

it("batches of every kind, on the same threads in different orders, never deadlock", async () => {
  const schema = scratchSchema();
  const failures = new Set();
  const note = (error) => void failures.add(error.code);
  await Promise.all(
    // Each stride is coprime to 41, and so visits all the threads in an order of its own.
    [1, 40, 7, 18].map(async (stride) => {
      const saver = openSaver(schema);
      for (let round = 0; round < 12; round++) {
        const ids = Array.from({ length: 41 }, (_, at) => `${round >> 2}.${(at * stride) % 41}`);
        const post = (threadId) => saver.post({ threadId, key: `${stride}.${round}`, value: "v" });
        const [writers] = await Promise.all([
          Promise.all(ids.map((id) => Writer.claim(saver, id, 0))),
          ...ids.toReversed().map(post),
        ]);
        await Promise.all([
          saver.renew(writers.map(({ fence }) => ({ ...fence, leaseMs: 0 })).reverse()),
          ...writers.map((writer) =>
            writer.append(["a"], { removeEntries: [`${stride}.${round}`] }).catch(note),
          ),
        ]);
      }
    }),
  );
  expect([...failures]).toEqual(["LEASE_LOST"]);
});
