import { expect, it } from "vitest";
import { offersOf } from "../../src/routing/offers.ts";
import { confineToLoopback, provider, send } from "./support.ts";

confineToLoopback();

const messages = [{ role: "user", content: "Hello" }];

it.each([
  ["chat", { model: "demo", messages }, { object: "chat.completion" }],
  ["responses", { model: "demo", input: "Hello" }, { status: "completed" }],
  ["messages", { model: "demo", max_tokens: 500, messages }, { stop_reason: "end_turn" }],
  ["gemini", { contents: [{ parts: [{ text: "Hello" }] }] }, { candidates: [{ finishReason: "STOP" }] }],
])("the demo provider answers in the %s format", async (format, body, expected) => {
  const demo = provider({ type: "demo" });
  const [id] = offersOf(demo).keys();
  const replying = send(demo, { format, model: id, body: JSON.stringify(body) });
  await demo.close();
  expect(JSON.parse((await replying).text)).toMatchObject(expected);
});
