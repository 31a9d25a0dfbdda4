import { type AppendResult, BackedSaver, type Saver } from "@perdure/checkpoint";
import { ANYTHING, BOOLEAN, FUNCTION, isRecord, type OptionRules } from "../errors/check-options.ts";
import { GraphError } from "../errors/graph-error.ts";
import { checkCall } from "../retention/arguments.ts";
import { EncryptingBackend, type InnerSaver, type TransactionBody } from "./encrypting-backend.ts";
import { Keyring } from "./keyring.ts";
import { type EncryptionKey, readKeys } from "./keys.ts";

export interface EncryptionOptions {
  /** The first encrypts. Any of them decrypts. */
  readonly keys: readonly EncryptionKey[];
  /**
   * Reads what is stored in the clear, instead of refusing it. For bringing existing threads under encryption, and for
   * no longer: meanwhile, whoever can write to the storage can put in records of their own.
   */
  readonly acceptPlain?: boolean | undefined;
  /** Hears why a published message was dropped. There is no call that it could fail. */
  readonly onBadMessage?: ((error: unknown) => void) | undefined;
}

/** A saver that has `transact`, `setup` and `end` if the one that it wraps has. */
export type EncryptedSaver<Inner extends Saver = Saver> = Saver &
  Pick<Inner, keyof Inner & ("transact" | "setup" | "end")>;

/** What an encrypted saver is made of. */
export interface Wrapping {
  readonly inner: Saver;
  readonly keyring: Keyring;
}

const RULES: OptionRules<EncryptionOptions> = {
  keys: ANYTHING,
  acceptPlain: BOOLEAN,
  onBadMessage: FUNCTION,
};

const METHODS = [
  ...(["claim", "append", "release", "renew", "post", "read", "readEntries", "list", "setMetadata"] as const),
  ...(["compact", "delete", "publish", "subscribe", "transact", "setup", "end"] as const),
];

/** Has every method, of which an encrypted saver offers those that the saver under it has. */
class WholeSaver extends BackedSaver {
  readonly #backend: EncryptingBackend;

  constructor(backend: EncryptingBackend) {
    super(backend);
    this.#backend = backend;
  }

  transact(body: TransactionBody): Promise<AppendResult> {
    return this.call(() => this.#backend.transact(body));
  }
}

const wrappings = new WeakMap<Saver, Wrapping>();

/**
 * Wraps a saver so that records, entry values and messages are stored encrypted, and any that are not, or were
 * altered or moved, are refused. Ids, headers, metadata and entry keys stay readable.
 */
export function encryptSaver<Inner extends Saver>(
  saver: Inner,
  options: EncryptionOptions,
): EncryptedSaver<Inner> {
  // The usual message would show the value, which may be the secret.
  if (!isRecord(options))
    throw new GraphError("INVALID_OPTION", "encryptSaver() takes { keys: [{ id, secret }] }.");
  checkCall("encryptSaver()", saver, options, RULES);
  const keyring = new Keyring(readKeys(options.keys), options.acceptPlain ?? false);
  const whole = new WholeSaver(new EncryptingBackend(saver, keyring, options.onBadMessage));
  const offered = METHODS.filter((name) => typeof (saver as InnerSaver)[name] === "function");
  const wrapper = Object.fromEntries(
    offered.map((name) => [name, whole[name].bind(whole)]),
  ) as unknown as EncryptedSaver<Inner>;
  wrappings.set(wrapper, { inner: saver, keyring });
  return wrapper;
}

export function wrappingOf(owner: string, saver: Saver): Wrapping {
  const wrapping = wrappings.get(saver);
  if (wrapping) return wrapping;
  throw new GraphError("INVALID_OPTION", `${owner} takes the saver that encryptSaver() returned.`);
}
