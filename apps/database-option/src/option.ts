import { InvalidArgumentError, Option } from "commander";

export const POSTGRES_URL: RegExp = /^postgres(ql)?:\/\//;
export const REDIS_URL: RegExp = /^rediss?:\/\//;

/** A mistyped URL must not become the name of a new SQLite file, password and all. */
const MEANT_AS_URL = /:\/\/|^\s*(postgres(ql)?|rediss?):/i;

function database(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It cannot be blank.");
  if (!MEANT_AS_URL.test(text) || POSTGRES_URL.test(text) || REDIS_URL.test(text)) return text;
  throw new InvalidArgumentError(
    "Use the path of a SQLite file, or a URL that starts with postgres://, postgresql://, redis:// or rediss://.",
  );
}

/** `--db`, whose value goes to `withSaver`. */
export function databaseOption(): Option {
  return new Option("--db <database>", "a SQLite file, or a postgres:// or redis:// URL").argParser(database);
}

/** Commander quotes an argument that it refuses. This cuts a URL in it short, as it may hold a password. */
export function withoutUrls(message: string): string {
  return message.replace(/(:\/\/|(?:postgres(?:ql)?|rediss?):).*'/is, "$1…'");
}
