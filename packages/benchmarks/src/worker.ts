import { JOBS, type Jobs } from "./jobs/jobs.ts";

// A job that fails is an unhandled rejection, which prints the error and ends the process.
process.on("message", async ({ job, request }: { job: keyof Jobs; request: never }) => {
  process.send?.(await JOBS[job](request));
});
