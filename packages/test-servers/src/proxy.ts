import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { LOOPBACK } from "./process/free-port.ts";
import type { Server } from "./process/launch.ts";
import { atLoopback } from "./url.ts";

/** A TCP proxy that fails on demand. */
export interface FaultyProxy extends Server {
  /** How often a client has sent something and then been answered, over all connections. */
  readonly roundTrips: number;
  /** How many clients are connected. */
  readonly connections: number;
  /** Cuts every open connection. New ones work. */
  dropConnections(): void;
  /**
   * Lets the next request through, or the next whose bytes contain `text`, and cuts its connection in place
   * of the server's next bytes. Resolves when that has happened.
   */
  dropNextReply(text?: string): Promise<void>;
  /** Like {@link dropNextReply}, but the server never gets the request. */
  dropNextRequest(text?: string): Promise<void>;
  /** Holds back all bytes, on open connections and new ones, until {@link resume}. */
  goSilent(): void;
  /** Cuts every open connection, and each new one as it comes, until {@link resume}. */
  refuse(): void;
  /** Works normally again, and delivers what was held back. */
  resume(): void;
}

interface Fault {
  readonly loses: "request" | "reply";
  readonly text: string;
  readonly happened: () => void;
}

const DEFAULT_PORTS: Record<string, number> = { "postgres:": 5432, "postgresql:": 5432, "redis:": 6379 };

/** Starts a proxy on loopback in front of the Postgres, PgBouncer or single Redis at `url`. */
export async function startProxy(url: string): Promise<FaultyProxy> {
  const target = new URL(url);
  const sockets = new Set<Socket>();
  const faults: Fault[] = [];
  let mode: "open" | "silent" | "refusing" = "open";
  let roundTrips = 0;

  function relay(client: Socket): void {
    const port = Number(target.port || DEFAULT_PORTS[target.protocol]);
    const server = connect({ host: target.hostname, port, noDelay: true });
    let asked = false;
    let doomed: Fault | undefined;
    const cut = () => {
      for (const socket of [client, server]) sockets.delete(socket.destroy());
    };
    const strike = (fault: Fault) => {
      cut();
      fault.happened();
    };
    client.on("data", (chunk) => {
      const index = doomed ? -1 : faults.findIndex(({ text }) => chunk.includes(text));
      if (index >= 0) [doomed] = faults.splice(index, 1);
      if (doomed?.loses === "request") return strike(doomed);
      asked = true;
      server.write(chunk);
    });
    server.on("data", (chunk) => {
      if (doomed) return strike(doomed);
      if (asked) roundTrips++;
      asked = false;
      client.write(chunk);
    });
    client.on("close", () => server.end(cut));
    server.on("close", () => client.end(cut));
    for (const socket of [client, server]) {
      sockets.add(socket.on("error", cut));
      if (mode === "silent") socket.pause();
    }
  }

  const listener = createServer({ noDelay: true }, (client) =>
    mode === "refusing" ? client.destroy() : relay(client),
  );
  await once(listener.listen(0, LOOPBACK), "listening");

  const plan = (loses: Fault["loses"], text = "") =>
    new Promise<void>((happened) => faults.push({ loses, text, happened }));
  const dropConnections = () => {
    for (const socket of sockets) socket.destroy();
    sockets.clear();
  };
  return {
    url: atLoopback(url, (listener.address() as AddressInfo).port),
    get roundTrips() {
      return roundTrips;
    },
    get connections() {
      return sockets.size / 2;
    },
    dropConnections,
    dropNextReply: (text) => plan("reply", text),
    dropNextRequest: (text) => plan("request", text),
    goSilent() {
      mode = "silent";
      for (const socket of sockets) socket.pause();
    },
    refuse() {
      mode = "refusing";
      dropConnections();
    },
    resume() {
      mode = "open";
      for (const socket of sockets) socket.resume();
    },
    stop() {
      dropConnections();
      return new Promise((resolve) => listener.close(() => resolve()));
    },
  };
}
