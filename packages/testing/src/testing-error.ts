import { PerdureError } from "@perdure/checkpoint";

export type TestingErrorCode =
  | "CLOCK_UNAVAILABLE"
  | "CRASH_CHANGED_OUTCOME"
  | "CRASH_TEST_LIMIT"
  | "NO_ROUTER"
  | "RUN_NOT_REPEATABLE"
  | "UNDISTURBED_RUN_FAILED"
  | "UNUSED_ANSWER";

/** A test has found a fault, or cannot be made as it was asked for. */
export class TestingError extends PerdureError<TestingErrorCode> {
  override name = "TestingError";
}
