import fc from "fast-check";
import { expect, test } from "vitest";
import { isCarrier, readCarrier, writeCarrier } from "../../src/conversation/carrier.ts";
import { requestOf, SAY } from "../support/pairs.ts";
import { translate } from "./crossing.ts";

/** Clients keep carriers for as long as they keep conversations. Never change this one. */
const VERSION_1 =
  "ZGdtbjE6eyJvcmlnaW4iOiJtZXNzYWdlczphbnRocm9waWMiLCJmcm9tIjowLCJzbG90cyI6W3sidHlwZSI6InJlYXNvbmluZyIsInRleHQiOiLDnGJlcj8+fiIsImRhdGEiOnsic2lnbmF0dXJlIjoiZmlyc3QifX0seyJ0eXBlIjoidGV4dCIsImxlbmd0aCI6NH0seyJ0eXBlIjoicmVhc29uaW5nIiwidGV4dCI6IiIsImRhdGEiOnsicmVkYWN0ZWQiOiJzZWNvbmQifX0seyJ0eXBlIjoidGV4dCIsImxlbmd0aCI6NH0seyJ0eXBlIjoiY2FsbCIsImlkIjoidG9vbHVfMSJ9XX0=";

function sentBack(signature: string, content = "One.Two.") {
  const [turn] = SAY.chat.calls([{ id: "toolu_1", input: {} }], content);
  const echo = { ...turn, reasoning_details: { signature } };
  const messages = [SAY.chat.user("Hello"), echo, ...SAY.chat.results([{ id: "toolu_1", text: "Mild" }])];
  const { sent, translation } = translate("chat", "messages", JSON.stringify(requestOf("chat", "model", { messages })));
  return { blocks: JSON.parse(sent).messages[1].content, adjustments: translation.fitting.adjustments.list };
}

test("a stored carrier of version 1 still restores its turn", () => {
  expect(sentBack(VERSION_1).blocks).toEqual([
    { type: "thinking", thinking: "Über?>~", signature: "first" },
    { type: "text", text: "One." },
    { type: "redacted_thinking", data: "second" },
    { type: "text", text: "Two." },
    { type: "tool_use", id: "toolu_1", name: "get_weather", input: {} },
  ]);
});

test("text that the client has edited stays edited", () => {
  const { blocks } = sentBack(VERSION_1, "Something else entirely.");
  expect(blocks.map(({ text }) => text ?? "").join("")).toBe("Something else entirely.");
});

test.each([VERSION_1.slice(0, 60), btoa("dgmn2:{}")])("an unreadable carrier is left out and reported", (carrier) => {
  const { blocks, adjustments } = sentBack(carrier);
  expect(blocks.map(({ type }) => type)).toEqual(["text", "tool_use"]);
  expect(adjustments).toMatchObject([{ field: "reasoning", kind: "recovery" }]);
});

test("a carrier opens in either base64 alphabet, padded or not", () => {
  const property = fc.property(fc.string({ unit: "binary" }), (text) => {
    const carrier = {
      origin: "a:b",
      from: 0,
      slots: [{ type: "reasoning", text, data: { signature: `${text}\ud83d` } }],
    };
    const standard = writeCarrier(carrier);
    for (const spelling of [standard, Buffer.from(standard, "base64").toString("base64url")]) {
      expect(isCarrier(spelling)).toBe(true);
      expect(readCarrier(spelling)).toEqual(carrier);
    }
  });
  fc.assert(property, { seed: 2027 });
});
