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
