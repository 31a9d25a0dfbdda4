export type ResearchErrorCode =
  | "BAD_FOLDER"
  | "NAME_TAKEN"
  | "NOT_WAITING"
  | "NOTICE_FAILED"
  | "READ_FAILED"
  | "REPORT_FAILED"
  | "UNKNOWN_DRAFT"
  | "UNKNOWN_RESEARCH";

/** A problem that the user can act on. The message says how. */
export class ResearchError extends Error {
  override name = "ResearchError";
  readonly code: ResearchErrorCode;

  constructor(code: ResearchErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}
