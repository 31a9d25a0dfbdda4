import { setTimeout } from "node:timers/promises";
import { isPerdureError, type Saver } from "@perdure/checkpoint";
import { overlay } from "./overlay.ts";

/** A saver with no fence: it tells nobody of a lost lease, and adds a stale writer's records to the end of the log. */
export function unfence(saver: Saver, leaseMs: number): Saver {
  return overlay(saver, {
    renew: async (leases) =>
      (await saver.renew(leases)).map((renewal) => (renewal.held ? renewal : { held: true, mail: 0 })),
    async append(request) {
      const { threadId, token } = request;
      for (let { head } = request; ; ) {
        try {
          return await saver.append({ ...request, head });
        } catch (error) {
          if (!isPerdureError(error, "LEASE_LOST") && !isPerdureError(error, "HEAD_MISMATCH")) throw error;
        }
        // The real saver underneath takes a write only from a holder, so the stale token becomes one again.
        const claim = await saver.claim({ threadId, token, leaseMs });
        if (!claim.claimed) await setTimeout(20);
        head = claim.header.head;
      }
    },
  });
}
