import { expect, it } from "vitest";
import { decodeText, encodeText } from "./text-encoding.ts";

it("carries every UTF-16 code unit through UTF-8 with no NUL", () => {
  const text = Array.from({ length: 0x10000 }, (_, unit) => String.fromCharCode(unit)).join("\\0041");
  const stored = Buffer.from(encodeText(text));
  expect(stored.includes(0)).toBe(false);
  expect(decodeText(stored.toString()) === text).toBe(true);
});

it("leaves ordinary text readable", () => {
  expect(encodeText("order:42 'é' 線 😀")).toBe("order:42 'é' 線 😀");
});
