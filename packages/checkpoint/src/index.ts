export { MAX_ID_LENGTH, MAX_RECORD_LENGTH } from "./limits.ts";
export { isPerdureError, PerdureError } from "./perdure-error.ts";
export type { Saver, TransactionalSaver } from "./saver.ts";
export { isTransient, SaverError, type SaverErrorCode } from "./saver-error.ts";
export type * from "./saver-requests.ts";
export type { HeaderFields, Json, ThreadHeader, ThreadMetadata } from "./thread-header.ts";
