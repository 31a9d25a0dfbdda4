/** The longest thread id, entry key, channel, status, graph name, store key or namespace label, in UTF-16 code units. */
export const MAX_ID_LENGTH = 512;

/** The longest record or entry value, in UTF-16 code units. */
export const MAX_RECORD_LENGTH: number = 128 * 1024 * 1024;

/** How deep the arrays and objects in a metadata value may nest. */
export const MAX_METADATA_DEPTH = 64;

/** The most labels that a store's namespace may have. */
export const MAX_NAMESPACE_DEPTH = 32;

/** The longest value of a store's item, as JSON, in UTF-16 code units. */
export const MAX_ITEM_LENGTH: number = 16 * 1024 * 1024;

/** How deep the arrays and objects in a store's item may nest, counting the value itself. */
export const MAX_ITEM_DEPTH = 64;
