import { describe, isPlainObject } from "../inspect-value.ts";
import {
  checkOptionNames,
  invalidOption,
  readAddress,
  readCount,
  readFlag,
  readNamespace,
  readTtl,
} from "./argument-checks.ts";
import { LIST_LIMIT, SEARCH_LIMIT, SEARCH_OPTIONS } from "./base-store.ts";
import { exactJson } from "./exact-json.ts";
import { type FieldPath, parseFieldPaths, textsAt } from "./field-path.ts";
import { type FieldCondition, parseFilter } from "./filter.ts";
import type {
  GetOperation,
  ItemAddress,
  ListNamespacesOperation,
  MatchCondition,
  Namespace,
  Operation,
  PageOptions,
  PutOperation,
  SearchOperation,
} from "./operations.ts";
import { refusal, StoreError } from "./store-error.ts";

/** What a store's options give to operations that do not say otherwise. */
export interface StoreDefaults {
  readonly ttlMs: number | null;
  readonly refresh: boolean;
  /** Absent if the store has no index. */
  readonly fields: readonly FieldPath[] | undefined;
}

export interface GetPlan {
  readonly kind: "get";
  readonly address: ItemAddress;
  readonly refresh: boolean;
}

export interface PutPlan {
  readonly kind: "put";
  readonly address: ItemAddress;
  readonly json: string | null;
  readonly texts: readonly string[];
  readonly ttlMs: number | null;
}

export interface SearchPlan extends Required<PageOptions> {
  readonly kind: "search";
  readonly prefix: Namespace;
  readonly conditions: readonly FieldCondition[];
  /** Empty if the search is not by meaning. */
  readonly query: string;
  readonly refresh: boolean;
}

export interface ListPlan extends Required<PageOptions> {
  readonly kind: "list";
  readonly conditions: readonly MatchCondition[];
  readonly maxDepth: number;
}

/** An operation that has been checked and has its defaults. It shares no object with the caller. */
export type Plan = GetPlan | PutPlan | SearchPlan | ListPlan;

export function planOperation(operation: Operation, defaults: StoreDefaults): Plan {
  if (!isPlainObject(operation as unknown)) {
    throw refusal("INVALID_OPTION", "A batch's operation", "an object", operation);
  }
  if ("namespacePrefix" in operation) return planSearch(operation, defaults);
  if ("value" in operation) return planPut(operation, defaults);
  return "namespace" in operation ? planGet(operation, defaults) : planList(operation);
}

function planGet(operation: GetOperation, defaults: StoreDefaults): GetPlan {
  checkOptionNames("a get operation", operation, ["namespace", "key", "refreshTtl"]);
  const refresh = readFlag("refreshTtl", operation.refreshTtl, defaults.refresh);
  return { kind: "get", address: readAddress(operation), refresh };
}

function planPut(operation: PutOperation, defaults: StoreDefaults): PutPlan {
  checkOptionNames("a put operation", operation, ["namespace", "key", "value", "index", "ttl"]);
  const address = readAddress(operation);
  const ttlMs = readTtl("ttl", operation.ttl, defaults.ttlMs);
  const paths = pathsToEmbed(operation.index, defaults);
  const json = operation.value === null ? null : valueJson(operation.value, address);
  const texts = json === null || paths.length === 0 ? [] : textsAt(JSON.parse(json), paths);
  return { kind: "put", address, json, texts, ttlMs };
}

function valueJson(value: unknown, { namespace, key }: ItemAddress): string {
  const context = (): string => `Cannot store ${JSON.stringify(key)} in ${JSON.stringify(namespace)}`;
  if (isPlainObject(value)) return exactJson(value, { context, root: "value" });
  throw refusal("UNSTORABLE_VALUE", `${context()}: value`, "a plain object, such as { text }", value);
}

function pathsToEmbed(index: unknown, { fields }: StoreDefaults): readonly FieldPath[] {
  if (index === undefined || index === null) return fields ?? [];
  if (index === false) return [];
  if (!Array.isArray(index)) {
    throw invalidOption("index", "false or an array of paths ({ ttl } is the argument after it)", index);
  }
  if (index.length > 0 && fields === undefined) throw missingIndex(`embed ${describe(index[0])}`);
  return parseFieldPaths("index", index);
}

function planSearch(operation: SearchOperation, defaults: StoreDefaults): SearchPlan {
  checkOptionNames("a search operation", operation, ["namespacePrefix", ...SEARCH_OPTIONS]);
  const { query = "" } = operation;
  if (typeof query !== "string") throw invalidOption("query", "a string", query);
  if (query !== "" && defaults.fields === undefined) throw missingIndex("search with a query");
  return {
    kind: "search",
    prefix: readNamespace(operation.namespacePrefix, 0),
    conditions: parseFilter(operation.filter),
    query,
    refresh: readFlag("refreshTtl", operation.refreshTtl, defaults.refresh),
    ...readPage(operation, SEARCH_LIMIT),
  };
}

function planList(operation: ListNamespacesOperation): ListPlan {
  checkOptionNames("a listNamespaces operation", operation, [
    "matchConditions",
    "maxDepth",
    "limit",
    "offset",
  ]);
  const { matchConditions = [], maxDepth = Infinity } = operation;
  if (!Array.isArray(matchConditions)) throw invalidOption("matchConditions", "an array", matchConditions);
  return {
    kind: "list",
    conditions: Array.from(matchConditions, readMatchCondition),
    maxDepth: readCount("maxDepth", maxDepth, 1),
    ...readPage(operation, LIST_LIMIT),
  };
}

function readMatchCondition(condition: MatchCondition): MatchCondition {
  checkOptionNames("a match condition", condition, ["matchType", "path"]);
  const { matchType, path } = condition;
  if (matchType === "prefix" || matchType === "suffix") return { matchType, path: readNamespace(path, 0) };
  throw invalidOption("matchType", '"prefix" or "suffix"', matchType);
}

function readPage(options: PageOptions, defaultLimit: number): Required<PageOptions> {
  const { limit = defaultLimit, offset = 0 } = options;
  return { limit: readCount("limit", limit, 0), offset: readCount("offset", offset, 0) };
}

function missingIndex(action: string): StoreError {
  return new StoreError(
    "MISSING_INDEX",
    `Cannot ${action}: the store has no embedding model. Make it with { index: { dims, embeddings } }.`,
  );
}
