import { SaverError } from "@perdure/core";
import { encryptSaver, generateSecret, reencryptThread } from "@perdure/core/encryption";
import { copyThread, pruneThread } from "@perdure/core/retention";
import { expect, test } from "vitest";
import { onThread, resume } from "../support/graphs.ts";
import { intercept } from "../support/intercept.js";
import { onEachSaver } from "../support/savers.ts";
import { headerOf } from "../support/storage.ts";
import { asking, dueIds } from "./fixtures.ts";

const [OLD, NEW] = ["old", "new"].map((id) => ({ id, secret: generateSecret() }));

/** Each gives the id of the thread that it leaves, and the keys that are enough to read it. */
const JOBS = {
  pruning: (saver, id) => pruneThread(saver, id, { keep: 1 }).then(() => [id, [NEW, OLD]]),
  "a change of key": (saver, id) => reencryptThread(saver, id).then(() => [id, [NEW]]),
  copying: (saver, id) =>
    copyThread(saver, id, { identical: true }).then(({ threadId }) => [threadId, [NEW]]),
};

onEachSaver("a connection that drops at any one call", (open) => {
  test.for(Object.keys(JOBS).flatMap((job) => ["before", "after"].map((when) => [job, when])))(
    "is ridden out by %s, if it drops %s the call arrives",
    async ([job, when]) => {
      const inner = await open();
      const old = encryptSaver(inner, { keys: [OLD] });
      for (let at = 0, calls = 1; calls >= at; at++) {
        const id = `thread ${at}`;
        await asking(old).invoke({}, onThread(id));
        await pruneThread(old, id, { keep: 2 });
        for (const key of ["z", "y"]) await old.post({ threadId: id, key, value: key });
        calls = 0;
        const dropping = intercept(inner, async (_method, _request, proceed) => {
          if (calls++ !== at) return proceed();
          if (when === "after") await proceed();
          throw new SaverError("STORAGE_UNAVAILABLE", "The connection dropped.");
        });
        const [threadId, keys] = await JOBS[job](encryptSaver(dropping, { keys: [NEW, OLD] }), id);

        const saver = encryptSaver(inner, { keys });
        for (const each of [id, threadId]) expect((await headerOf(saver, each)).leaseExpiresAt).toBeNull();
        expect(await dueIds(saver)).toContain(threadId);
        expect(await saver.readEntries({ threadId, limit: 9 })).toMatchObject([
          { value: "z" },
          { value: "y" },
        ]);
        expect((await asking(saver).invoke(resume("yes"), onThread(threadId))).log).toEqual([
          "a",
          "yes",
          "z",
        ]);
      }
    },
  );
});
