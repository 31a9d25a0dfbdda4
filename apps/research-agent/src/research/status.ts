import type { Research } from "./state.ts";

export function describeStatus({ status, interrupts, values: { outcome, draft }, error }: Research): string {
  if (interrupts.length > 0 && draft) return `draft ${draft.number} waits for a decision`;
  if (status === "running") return 'running, or its process died and it needs "continue"';
  switch (outcome?.status) {
    case "written":
      return `draft ${draft?.number} was approved and written to ${outcome.path}`;
    case "rejected":
      return `draft ${draft?.number} was rejected (${outcome.reason})`;
    case "nothing found":
      return "nothing was found";
    case undefined:
      return `stopped${error?.code ? ` by ${error.code}` : ""}, and needs "continue"`;
  }
}
