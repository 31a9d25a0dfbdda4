/** The longest thread id, entry key, channel, status or graph name, in UTF-16 code units. */
export const MAX_ID_LENGTH = 512;

/** The longest record or entry value, in UTF-16 code units. */
export const MAX_RECORD_LENGTH: number = 128 * 1024 * 1024;
