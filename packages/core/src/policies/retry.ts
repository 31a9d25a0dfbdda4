import { isPerdureError } from "@perdure/checkpoint";
import { BOOLEAN, COUNT, FUNCTION, type OptionRule, optionsRule } from "../errors/check-options.ts";

/** When and how a failed node or task is tried again. */
export interface RetryPolicy {
  /** Including the first. 3 by default. */
  readonly maxAttempts?: number | undefined;
  /** Milliseconds before the second attempt. 500 by default. */
  readonly initialInterval?: number | undefined;
  /** 2 by default. */
  readonly backoffFactor?: number | undefined;
  /** The longest wait, jitter included, unless the error's `Retry-After` asks for more. 128 s by default. */
  readonly maxInterval?: number | undefined;
  /** Adds up to the interval again, and at most a second. On by default. */
  readonly jitter?: boolean | undefined;
  /** Which errors to retry. By default, all but aborts, used-up quotas and the statuses 400 to 407 and 409. */
  readonly retryOn?: ((error: Error & Record<string, unknown>) => boolean) | undefined;
  /** Has no effect: nothing is ever printed. */
  readonly logWarning?: boolean | undefined;
}

const AMOUNT: OptionRule = [(value) => typeof value === "number" && value >= 0, "a number, 0 or more"];

export const RETRY_POLICY: OptionRule = optionsRule<RetryPolicy>("The retry policy", {
  maxAttempts: COUNT,
  initialInterval: AMOUNT,
  backoffFactor: AMOUNT,
  maxInterval: AMOUNT,
  jitter: BOOLEAN,
  retryOn: FUNCTION,
  logWarning: BOOLEAN,
});

/** What HTTP clients and model SDKs put on their errors. */
interface Reported {
  readonly name?: unknown;
  readonly message?: unknown;
  readonly code?: unknown;
  readonly status?: unknown;
  readonly statusCode?: unknown;
  readonly headers?: unknown;
  readonly responseHeaders?: unknown;
  readonly response?: Reported;
  readonly error?: Reported;
}

function mayPass({ name, message, code, status, statusCode, response, error }: Reported): boolean {
  if (name === "AbortError" || /^(Cancel|AbortError)/.test(String(message)) || code === "ECONNABORTED")
    return false;
  if ((error?.code ?? code) === "insufficient_quota") return false;
  return !/^40[0-79]$/.test(String(response?.status ?? status ?? statusCode));
}

function retryAfter({ headers, responseHeaders, response }: Reported): number {
  const all: object = Object(headers ?? responseHeaders ?? response?.headers);
  const entries = Symbol.iterator in all ? [...(all as Iterable<[string, unknown]>)] : Object.entries(all);
  const value = String(entries.find(([name]) => /^retry-after$/i.test(name))?.[1]);
  return (/^[\d.]+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now()) || 0;
}

/** The milliseconds to wait after attempt number `attempt` has failed; `undefined` if it is not to be retried. */
export function retryDelay(policy: RetryPolicy, error: unknown, attempt: number): number | undefined {
  const {
    maxAttempts = 3,
    initialInterval = 500,
    backoffFactor = 2,
    maxInterval = 128_000,
    jitter = true,
    retryOn,
  } = policy;
  const ours = isPerdureError(error) && !/^(NODE_TIMEOUT|STORAGE_UNAVAILABLE)$/.test(error.code);
  if (ours || attempt >= maxAttempts || !(retryOn ? retryOn(error as never) : mayPass(Object(error))))
    return undefined;
  const interval = initialInterval * backoffFactor ** (attempt - 1);
  const jittered = interval + (jitter ? Math.random() * Math.min(interval, 1000) : 0);
  return Math.max(Math.min(jittered, maxInterval), retryAfter(Object(error)));
}
