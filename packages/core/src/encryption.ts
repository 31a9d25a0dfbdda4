export { type EncryptedSaver, type EncryptionOptions, encryptSaver } from "./encryption/encrypt-saver.ts";
export { EncryptionError, type EncryptionErrorCode } from "./encryption/encryption-error.ts";
export { type EncryptionKey, generateSecret } from "./encryption/keys.ts";
export { reencryptThread, reencryptThreads } from "./encryption/reencrypt.ts";
