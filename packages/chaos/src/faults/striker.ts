import { setMaxListeners } from "node:events";
import { setTimeout } from "node:timers/promises";
import type { RestartableServer } from "@perdure/test-servers";
import { LEASE_MS } from "../backends/connect.ts";
import { type Line, now } from "../ledger/events.ts";
import type { Follower } from "../ledger/follower.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { type Crew, type Member, WORKERS } from "./crew.ts";
import type { Fault, ServerFault, WorkerFault } from "./plan-faults.ts";

/** How long a trap may take to spring, and a frozen worker's thread to be taken over. */
const LONGEST_WAIT_MS = 15_000;
const PLACES = [...Array(WORKERS).keys()];

export interface Targets {
  readonly crew: Crew;
  /** SQLite has none. */
  readonly database: RestartableServer | undefined;
  readonly queue: RestartableServer | undefined;
}

/** Carries faults out. They overlap, but a process suffers one at a time, and no worker starts while a server is down. */
export class Striker {
  readonly #targets: Targets;
  readonly #ledger: Ledger;
  readonly #follower: Follower;
  readonly #busy = new Map<number | string, Promise<void>>();
  readonly #over = new AbortController();
  #serverTurn: Promise<unknown> = Promise.resolve();

  constructor(targets: Targets, ledger: Ledger, follower: Follower) {
    this.#targets = targets;
    this.#ledger = ledger;
    this.#follower = follower;
    setMaxListeners(0, this.#over.signal);
  }

  /** Resolves once the fault has struck. The recovery from it goes on. */
  async strike(fault: Fault): Promise<void> {
    const server = "server" in fault ? this.#targets[fault.server] : undefined;
    const victims = "server" in fault ? (server ? [fault.server] : PLACES) : [fault.place];
    await Promise.all(victims.map((victim) => this.#busy.get(victim)));
    const recover = "server" in fault ? await this.#takeDown(fault, server) : await this.#hit(fault);
    const recovery = recover().catch((error: unknown) =>
      this.#ledger.note("broke", { problem: `No recovery from ${JSON.stringify(fault)}: ${error}` }),
    );
    for (const victim of victims) this.#busy.set(victim, recovery);
  }

  /** Waits no longer for a trap or a takeover, as no run is left to bring one about. */
  hurry(): void {
    this.#over.abort();
  }

  /** Resolves when every process is up again. */
  async calm(): Promise<void> {
    await Promise.all(this.#busy.values());
  }

  async #takeDown(
    { server: name, crash, downMs }: ServerFault,
    server: RestartableServer | undefined,
  ): Promise<() => Promise<void>> {
    const whileDown = (): Promise<void> => {
      this.#ledger.note("down", { server: name, crash });
      return setTimeout(downMs);
    };
    if (server) return () => this.#inTurn(() => server.restart({ crash, whileDown }));
    // SQLite runs inside the workers, so it goes down when all of them do.
    const members = PLACES.map((place) => this.#targets.crew.at(place));
    for (const member of members) this.#signal(member, "SIGKILL");
    await Promise.all(members.map(({ exited }) => exited));
    return async () => {
      await whileDown();
      await Promise.all(PLACES.map((place) => this.#targets.crew.hire(place)));
    };
  }

  async #hit({ signal, window, place }: WorkerFault): Promise<() => Promise<void>> {
    const { crew } = this.#targets;
    const member = crew.at(place);
    let sprung: Line<"struck"> | undefined;
    if (window) {
      const since = now();
      member.child.send({ trap: { signal, window } }, () => {});
      sprung = (await this.#waitFor(`struck ${member.name}`, since)) as Line<"struck"> | undefined;
      if (sprung === undefined) member.child.send({}, () => {});
    }
    if (sprung === undefined) this.#signal(member, signal);
    if (signal === "SIGKILL") return () => member.exited.then(() => this.#inTurn(() => crew.hire(place)));
    return async () => {
      await setTimeout(LEASE_MS * 2);
      // However slow the machine is, the write that it was about to make is stale by the time that it thaws.
      if (sprung && window === "before a commit") await this.#waitFor(`claimed ${sprung.thread}`, sprung.at);
      member.child.kill("SIGCONT");
    };
  }

  #signal({ name, child }: Member, signal: WorkerFault["signal"]): void {
    if (child.kill(signal)) this.#ledger.note("struck", { signal, victim: name });
  }

  #waitFor(topic: string, since: number): Promise<Line | undefined> {
    const { signal } = this.#over;
    return Promise.race([
      this.#follower.until(topic, signal, since),
      setTimeout(LONGEST_WAIT_MS, undefined, { signal, ref: false }),
    ]).catch(() => undefined);
  }

  /** A worker that cannot reach its servers as it starts rightly fails, so starts and restarts take turns. */
  #inTurn(work: () => Promise<void>): Promise<void> {
    const turn = this.#serverTurn.then(work);
    this.#serverTurn = turn.catch(() => {});
    return turn;
  }
}
