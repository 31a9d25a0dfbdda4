import { AsyncLocalStorage } from "node:async_hooks";
import { TestingError } from "../testing-error.ts";

/** How far `Date` is ahead of the real time. */
export interface Shift {
  ms: number;
  ended: boolean;
}

const enclosing = new AsyncLocalStorage<Shift>();
let lastTurn: Promise<unknown> = Promise.resolve();

/** Lets `body` move `Date.now()` and `new Date()`. A process has one `Date`, so calls take turns. */
export async function withShiftedDate<Result>(body: (shift: Shift) => Promise<Result>): Promise<Result> {
  if (enclosing.getStore()?.ended === false) {
    throw new TestingError(
      "CLOCK_UNAVAILABLE",
      "withVirtualClock() and crashTest() each need the clock to themselves. Move this call out of the other.",
    );
  }
  const turn = lastTurn.then(() => patched(body));
  lastTurn = turn.catch(() => {});
  return await turn;
}

async function patched<Result>(body: (shift: Shift) => Promise<Result>): Promise<Result> {
  const [RealDate, realNow] = [Date, Date.now];
  const shift: Shift = { ms: 0, ended: false };
  const now = (): number => realNow() + shift.ms;
  RealDate.now = now;
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, args, newTarget) =>
      Reflect.construct(target, args.length === 0 ? [now()] : args, newTarget),
    apply: () => new RealDate(now()).toString(),
  });
  try {
    return await enclosing.run(shift, body, shift);
  } finally {
    // Code that has kept the stand-ins gets the real time too.
    Object.assign(shift, { ms: 0, ended: true });
    RealDate.now = realNow;
    globalThis.Date = RealDate;
  }
}
