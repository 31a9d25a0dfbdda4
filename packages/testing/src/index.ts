export { type ClockOptions, type VirtualClock, withVirtualClock } from "./clock/virtual-clock.ts";
export { crashTest } from "./crash/crash-test.ts";
export type { CrashTestOptions, EndState, ScriptedSignal } from "./crash/options.ts";
export type { CrashPoint, CrashReport, Repeat } from "./crash/report.ts";
export { type NodeOutcome, runNode } from "./solo/run-node.ts";
export { type RouterOutcome, runRouter } from "./solo/run-router.ts";
export type { SoloOptions } from "./solo/run-solo.ts";
export { TestingError, type TestingErrorCode } from "./testing-error.ts";
