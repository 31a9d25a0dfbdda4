export const POSTGRES_VARIABLE = "PERDURE_TEST_POSTGRES_URL";
export const REDIS_VARIABLE = "PERDURE_TEST_REDIS_URL";

function sharedUrl(variable: string): string {
  const url = process.env[variable];
  if (url) return url;
  throw new Error(
    `${variable} is not set. Run vitest from the repository's root, which starts a server, or set it.`,
  );
}

/** The Postgres that all tests of a run share. Keep to a schema or database of your own. */
export function postgresUrl(): string {
  return sharedUrl(POSTGRES_VARIABLE);
}

/** The Redis that all tests of a run share. Keep to a prefix of your own. */
export function redisUrl(): string {
  return sharedUrl(REDIS_VARIABLE);
}
