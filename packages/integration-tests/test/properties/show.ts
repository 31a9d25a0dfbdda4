/** Exact to the order of keys. */
export const show = (value) =>
  JSON.stringify(value, function (key) {
    const item = this[key];
    if (typeof item === "string" || Array.isArray(item) || item?.constructor === Object) return item;
    if (item instanceof Map || item instanceof Set) return { [item.constructor.name]: [...item] };
    return Number.isInteger(item) && item !== 0
      ? item
      : `${item?.constructor.name} ${Object.is(item, -0) ? "-0" : item}`;
  });

/** Without the ids and times, which differ between two threads. */
export const masked = (value) =>
  show(value)?.replace(/[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{32}|\d{4}-\d\d-\d\dT[\d:.]{12}Z/g, "id");
