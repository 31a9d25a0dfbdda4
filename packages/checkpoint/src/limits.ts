/** The longest thread id, entry key, channel, status or graph name, in UTF-16 code units. */
export const MAX_ID_LENGTH = 512;

/** The longest record or entry value, in UTF-16 code units. */
export const MAX_RECORD_LENGTH: number = 128 * 1024 * 1024;

/** How deep the arrays and objects in a metadata value may nest. */
export const MAX_METADATA_DEPTH = 64;
