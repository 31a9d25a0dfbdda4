import { escapeLiteral } from "pg";
import { defineFunction, NOW } from "../database/define-function.ts";
import { FILTER_PARAMETERS, filteredItems, live } from "./conditions.ts";

/** The columns of an `ItemColumns`. Floats go in binary, which no setting of the server rounds. */
function columns(withVectors: string): string {
  return `i.id, coalesce(i.long_address, i.address), i.value, i.created_at, i.updated_at, i.dims, i.vector_count,
    CASE WHEN ${withVectors} THEN encode(array_send(i.vectors), 'base64') END`;
}

/** The functions that find items and namespaces. */
export function readFunctions(schema: string): string[] {
  const items = `${schema}.perdure_store_items`;
  const row = `${schema}.perdure_store_row`;
  const lookUp = (name: string, column: string, type: string, withVectors: boolean): string =>
    defineFunction(
      `${schema}.${name}(p_wanted ${type}[]) RETURNS SETOF ${row} STABLE`,
      `DECLARE
  v_now bigint := ${NOW};
BEGIN
  RETURN QUERY SELECT ${columns(`${withVectors}`)}
  FROM ${items} i WHERE i.${column} = ANY (p_wanted) AND ${live("v_now")};
END`,
    );

  const scan = defineFunction(
    `${schema}.perdure_store_scan(${FILTER_PARAMETERS.join(", ")},
  p_after bigint, p_count integer, p_with_vectors boolean, p_bytes bigint) RETURNS SETOF ${row} STABLE`,
    `DECLARE
  v_now bigint := ${NOW};
  v_row ${row};
BEGIN
  FOR v_row IN
    SELECT ${columns("p_with_vectors")}
    ${filteredItems(schema, "v_now")} AND s.item > p_after ORDER BY s.item LIMIT p_count
  LOOP
    RETURN NEXT v_row;
    p_bytes := p_bytes - octet_length(v_row.value) - coalesce(octet_length(v_row.vectors), 0);
    EXIT WHEN p_bytes <= 0;
  END LOOP;
END`,
  );

  // The last statement is pastNamespace of @perdure/checkpoint.
  const namespaces = defineFunction(
    `${schema}.perdure_store_namespaces(p_from text, p_before text, p_depth integer, p_count integer)
  RETURNS TABLE (address text, long_address text) STABLE`,
    `DECLARE
  v_now bigint := ${NOW};
  v_labels text[];
BEGIN
  FOR v_found IN 1..p_count LOOP
    SELECT i.address, i.long_address INTO address, long_address FROM ${items} i
    WHERE i.address >= p_from AND i.address < p_before AND ${live("v_now")} ORDER BY i.address LIMIT 1;
    EXIT WHEN NOT FOUND;
    RETURN NEXT;
    v_labels := string_to_array(split_part(address, '  ', 1), ' ');
    p_from := array_to_string(v_labels[:p_depth], ' ') || CASE WHEN cardinality(v_labels) < p_depth THEN ' !' ELSE ' ~~' END;
  END LOOP;
END`,
  );

  return [
    `CREATE TYPE ${row} AS (
  id bigint, address text, value text, created_at bigint, updated_at bigint, dims integer, vector_count integer, vectors text
)`,
    lookUp("perdure_store_read", "address", "text", false),
    lookUp("perdure_store_load", "id", "bigint", true),
    scan,
    namespaces,
    estimateFunction(schema),
  ];
}

/**
 * Gives `Estimate`s as JSON, or NULL without pgvector. The extension is looked up on each call, since it may be
 * in any schema, and may be created or dropped at any time.
 */
function estimateFunction(schema: string): string {
  const filter = FILTER_PARAMETERS.map((_, at) => `$${at + 1}`);
  const [query, count, now] = [1, 2, 3].map((at) => `$${filter.length + at}`) as [string, string, string];
  // The distance to a zero vector is NaN.
  const similarity = (floats: string): string =>
    `1 - coalesce(nullif(%1$I.cosine_distance((${floats})::%1$I.vector, ${query}::%1$I.vector), 'NaN'), 1)`;
  // Appending nothing fetches a long array once, where each slice would fetch it again.
  const template = `SELECT coalesce(json_agg(json_build_array(id, score) ORDER BY score DESC NULLS LAST, id), '[]') FROM (
  SELECT i.id, CASE
    WHEN i.vector_count = 0 THEN NULL
    WHEN i.dims <> cardinality(${query}) THEN 2
    WHEN i.vector_count = 1 THEN ${similarity("i.vectors")}
    ELSE (
      SELECT max(${similarity("floats[n * i.dims + 1 : (n + 1) * i.dims]")})
      FROM (SELECT i.vectors || '{}'::real[] AS floats OFFSET 0) fetched, generate_series(0, i.vector_count - 1) n
    ) END AS score
  ${filteredItems(schema, now).replaceAll("%", "%%")} ORDER BY score DESC NULLS LAST, i.id LIMIT ${count}
) best`;
  return defineFunction(
    `${schema}.perdure_store_estimate(${FILTER_PARAMETERS.join(", ")}, p_query real[], p_count bigint) RETURNS json STABLE`,
    `DECLARE
  v_extension name;
  v_estimates json;
BEGIN
  SELECT n.nspname INTO v_extension FROM pg_extension e JOIN pg_namespace n ON n.oid = e.extnamespace
  WHERE e.extname = 'vector' AND has_schema_privilege(n.oid, 'USAGE');
  IF FOUND THEN
    EXECUTE format(${escapeLiteral(template)}, v_extension)
    INTO v_estimates USING ${filter.join(", ")}, p_query, p_count, ${NOW}::bigint;
  END IF;
  RETURN v_estimates;
END`,
  );
}
