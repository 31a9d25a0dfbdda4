import { escapeLiteral } from "pg";
import { COMMIT_DURABLY, defineFunction, NOW } from "../database/define-function.ts";
import { live } from "./conditions.ts";

/**
 * No two calls can deadlock: each locks items in the order of their addresses, and a sweep, which comes last,
 * waits for no lock. An item's rows in the table of scopes are only touched under its lock.
 */
export function writeFunctions(schema: string): string[] {
  const items = `${schema}.perdure_store_items`;
  const removeWhere = (
    condition: string,
  ): string => `DELETE FROM ${items} i WHERE ${condition} RETURNING i.id, i.scopes INTO v_id, v_scopes;
      IF FOUND THEN
        DELETE FROM ${schema}.perdure_store_scopes s WHERE s.scope = ANY (v_scopes) AND s.item = v_id;
      END IF;`;

  const sweep = defineFunction(
    `${schema}.perdure_store_sweep(p_count integer) RETURNS integer`,
    `DECLARE
  v_now bigint := ${NOW};
  v_freed integer := 0;
  v_id bigint;
  v_scopes text[];
BEGIN
  FOR v_id IN
    SELECT id FROM ${items} WHERE expires_at <= v_now ORDER BY expires_at LIMIT p_count FOR UPDATE SKIP LOCKED
  LOOP
    ${removeWhere("i.id = v_id")}
    v_freed := v_freed + 1;
  END LOOP;
  RETURN v_freed;
END`,
  );

  const write = defineFunction(
    `${schema}.perdure_store_write(p_addresses text[], p_long_addresses text[], p_scopes text[], p_values text[],
  p_dims integer[], p_vector_counts integer[], p_vectors text[], p_ttls bigint[], p_sweep_count integer) RETURNS void`,
    `DECLARE
  v_now bigint := ${NOW};
  -- Drawn beforehand, since items are created in the order given and locked in another.
  v_ids bigint[] := ARRAY(
    SELECT nextval(${escapeLiteral(`${schema}.perdure_store_ids`)}) FROM generate_subscripts(p_addresses, 1)
  );
  v_id bigint;
  v_scopes text[];
  w record;
BEGIN
  ${COMMIT_DURABLY}
  FOR w IN
    SELECT * FROM unnest(v_ids, p_addresses, p_long_addresses, p_scopes, p_values, p_dims, p_vector_counts, p_vectors, p_ttls)
      AS given (id, address, long_address, scopes, value, dims, vector_count, vectors, ttl_ms)
    ORDER BY given.address COLLATE "C", given.id
  LOOP
    LOOP
      IF w.value IS NOT NULL THEN
        INSERT INTO ${items} AS i VALUES (
          w.id, v_now, v_now, w.ttl_ms, v_now + w.ttl_ms, w.dims, w.vector_count,
          w.address, w.long_address, string_to_array(w.scopes, chr(10)), w.value, w.vectors::real[]
        ) ON CONFLICT (address) DO UPDATE SET
          updated_at = greatest(i.updated_at, v_now), ttl_ms = excluded.ttl_ms, expires_at = excluded.expires_at,
          dims = excluded.dims, vector_count = excluded.vector_count, value = excluded.value, vectors = excluded.vectors
        WHERE ${live("v_now")} RETURNING i.id, i.scopes INTO v_id, v_scopes;
        IF v_id = w.id THEN
          INSERT INTO ${schema}.perdure_store_scopes SELECT unnest(v_scopes), v_id;
        END IF;
        EXIT WHEN v_id IS NOT NULL;
      END IF;
      -- Either this is a delete, or an expired item is in the way of a put, which is then tried again.
      ${removeWhere("i.address = w.address")}
      EXIT WHEN w.value IS NULL;
    END LOOP;
  END LOOP;
  PERFORM ${schema}.perdure_store_sweep(p_sweep_count);
END`,
  );

  const refresh = defineFunction(
    `${schema}.perdure_store_refresh(p_addresses text[]) RETURNS void`,
    `DECLARE
  v_now bigint := ${NOW};
  v_address text;
BEGIN
  ${COMMIT_DURABLY}
  FOR v_address IN SELECT DISTINCT given COLLATE "C" FROM unnest(p_addresses) given ORDER BY 1 LOOP
    UPDATE ${items} i SET expires_at = greatest(i.expires_at, v_now + i.ttl_ms)
    WHERE i.address = v_address AND i.ttl_ms IS NOT NULL AND ${live("v_now")};
  END LOOP;
END`,
  );
  return [sweep, write, refresh];
}
