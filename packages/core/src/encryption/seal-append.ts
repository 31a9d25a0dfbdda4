import type { AppendRequest } from "@perdure/checkpoint";
import type { Keyring } from "./keyring.ts";

/** The append with its records and entries encrypted, to the same bytes whenever and wherever it is repeated. */
export function sealAppend(
  request: AppendRequest,
  keyring: Keyring,
  method: "seal" | "sealNow",
): AppendRequest | Promise<AppendRequest> {
  const { threadId, token, head, records, putEntries } = request;
  // No other append has it, so nothing shows that two hold the same text.
  const salt = `${token}/${head}`;
  const texts = [
    ...records.map((data, nth) => keyring[method](data, ["record", threadId, head + nth + 1], salt)),
    ...(putEntries ?? []).map(({ key, value }) => keyring[method](value, ["entry", threadId, key], salt)),
  ];
  const assemble = (sealed: string[]): AppendRequest => ({
    ...request,
    records: sealed.slice(0, records.length),
    putEntries: putEntries?.map(({ key }, nth) => ({ key, value: sealed[records.length + nth] as string })),
  });
  return texts.every((text) => typeof text === "string")
    ? assemble(texts)
    : Promise.all(texts).then(assemble);
}
