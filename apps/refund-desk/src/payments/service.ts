import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { DeskError, reasonOf } from "../desk-error.ts";
import type { Ledger, LedgerEntry } from "./ledger.ts";
import { KEY_HEADER, KEY_REUSED, PAYMENTS_PATH, Payment } from "./protocol.ts";

const HOST = "127.0.0.1";

export interface ServiceOptions {
  readonly ledger: Ledger;
  /** 0 takes any free port. */
  readonly port: number;
  /** Called once a request is in the ledger. The reply waits for it, and `"hang up"` loses the reply. */
  readonly onRecorded?: (entry: LedgerEntry) => Delivery | Promise<Delivery>;
}

export type Delivery = "reply" | "hang up";

export interface PaymentService {
  readonly url: string;
  close(): Promise<void>;
}

/** Starts a stand-in for a payment provider, which honours idempotency keys as real ones do. */
export async function startPaymentService(options: ServiceOptions): Promise<PaymentService> {
  const server = createServer((request, response) => {
    handle(options, request, response).catch((error: unknown) => {
      reply(response, 500, { error: reasonOf(error) });
    });
  });
  await once(server.listen(options.port, HOST), "listening").catch((cause: unknown) => {
    const message = `Cannot serve payments (${reasonOf(cause)}). Choose another port with --port.`;
    throw new DeskError("PORT_UNAVAILABLE", message, { cause });
  });
  const address = server.address();
  return {
    url: `http://${HOST}:${typeof address === "object" ? address?.port : options.port}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

async function handle(
  { ledger, onRecorded }: ServiceOptions,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  if (request.method !== "POST" || request.url !== PAYMENTS_PATH) {
    return reply(response, 404, { error: `The only call is POST ${PAYMENTS_PATH}.` });
  }
  const key = request.headers[KEY_HEADER];
  const payment = Payment.safeParse(await json(request).catch(() => undefined));
  if (typeof key !== "string" || key === "" || !payment.success) {
    return reply(response, 400, { error: `Send an ${KEY_HEADER} header, and { orderId, cents } as JSON.` });
  }
  const entry = ledger.record(key, payment.data);
  if ((await onRecorded?.(entry)) === "hang up") response.destroy();
  else if (entry.kind === "conflict")
    reply(response, KEY_REUSED, { error: "This key was for another payment." });
  else reply(response, 200, entry.receipt);
}

function reply(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}
