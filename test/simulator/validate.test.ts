import { expect, test } from "vitest";
import { refusalOf } from "../../src/simulator/validate.ts";
import { claude } from "./requests.ts";

test.each([
  { context_management: {} },
  { compaction: {} },
  { fallbacks: [] },
  { fallback_credit_token: "token" },
  { resumption: {} },
  { thread: {} },
  { thinking: { type: "adaptive", display: "updates" } },
])("a body with %j is judged as if it had its beta header", (fields) => {
  const [, body] = claude({ model: "claude-opus-5-6", ...fields });
  expect(refusalOf({ format: "messages", model: body.model, body, raw: JSON.stringify(body) })).toBeUndefined();
});

test("a fifth cache marker is refused, be it on a block or at the top level", () => {
  const cache_control = { type: "ephemeral" };
  const marked = (count) => Array.from({ length: count }, () => ({ type: "text", text: "Be brief.", cache_control }));
  const refusalWith = (fields) => {
    const [, body] = claude(fields);
    return refusalOf({ format: "messages", model: body.model, body, raw: JSON.stringify(body) })?.message;
  };
  expect(refusalWith({ system: marked(4) })).toBeUndefined();
  expect(refusalWith({ system: marked(5) })).toContain("Found 5");
  expect(refusalWith({ system: marked(4), cache_control })).toContain("Found 5");
});
