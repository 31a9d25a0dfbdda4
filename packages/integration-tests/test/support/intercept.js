/**
 * A saver that passes each call through `around(method, request, proceed)`. The engine keeps its cache and
 * its waiting lines by saver object, so to the engine the result is as separate as another process's saver.
 */
export function intercept(saver, around = (_method, _request, proceed) => proceed()) {
  return new Proxy(
    {},
    {
      get: (_, method) =>
        typeof saver[method] === "function"
          ? async (...args) => around(method, args[0], () => saver[method](...args))
          : saver[method],
    },
  );
}
