import { escapeLiteral } from "pg";
import { defineFunction } from "../../database/define-function.ts";

/** Every schema announces its messages on this channel, with its quoted name as the payload. */
export const NOTICE_CHANNEL = "perdure";

/**
 * Version 1 of the function that publishes. Its lock makes ids rise in the order of their commits. They are
 * microseconds, so that they also rise after a crash has emptied the table, and so that they tell a message's age.
 */
export function publishFunction(schema: string): string {
  return defineFunction(
    `${schema}.perdure_publish(channels text[], messages text[]) RETURNS void`,
    `DECLARE
  moment bigint;
BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('perdure messages'), hashtext(${escapeLiteral(schema)}));
  moment := date_part('epoch', clock_timestamp()) * 1000000;
  INSERT INTO ${schema}.perdure_messages
  SELECT (SELECT greatest(max(id), moment) FROM ${schema}.perdure_messages) + m.nth, m.channel, m.message
  FROM unnest(channels, messages) WITH ORDINALITY AS m (channel, message, nth);
  DELETE FROM ${schema}.perdure_messages WHERE id < moment - 60000000;
  PERFORM pg_notify('${NOTICE_CHANNEL}', ${escapeLiteral(schema)});
END`,
  );
}
