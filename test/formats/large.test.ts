// Inputs of the shapes on which careless work grows with the square. SIZE makes them larger, to see how time grows.
import { expect, test } from "vitest";
import { FORMATS } from "../../src/conversation/format.ts";
import { requestOf, SAY, toolLoop } from "../support/pairs.ts";
import { WEATHER } from "../support/sdk-clients.ts";
import { eventStream } from "../support/stub.ts";
import { carry, translate } from "./crossing.ts";

const SIZE = Number(process.env.SIZE ?? 5000);
const many = (make) => Array.from({ length: SIZE }, (_, index) => make(index));
const HOSTILE = ["\\", '"', " ", ":1.", "`", "/v1"].map((unit) => unit.repeat(SIZE * 5)).join("x");
const next = (format) => FORMATS[(FORMATS.indexOf(format) + 1) % FORMATS.length];

const REQUESTS = {
  messages: (format) => SAY[format].history(many(() => SAY[format].user("Hello"))),
  calls: (format) =>
    toolLoop(
      format,
      many((index) => ({ id: `call_${index}`, input: {}, text: "Mild" })),
    ),
  tools: (format) => ({ tools: SAY[format].tools(many((index) => ({ ...WEATHER, name: `t${index}` }))) }),
  "unknown fields": () => Object.fromEntries(many((index) => [`field${index}`, 1e21])),
  "hostile characters": (format) => toolLoop(format, [{ id: "a", input: { HOSTILE, n: 1e21 }, text: HOSTILE }]),
};

test.each(Object.keys(REQUESTS))("a request with very many %s is translated whole", (kind) => {
  for (const client of FORMATS) {
    const body = JSON.stringify(requestOf(client, "model", REQUESTS[kind](client)));
    const { sent, request } = translate(client, next(client), body);
    if (kind === "unknown fields") expect(request.hints).toHaveLength(40);
    else expect(sent.length).toBeGreaterThan(SIZE * 5);
  }
});

test("a list of a million wrong items is refused at the first", () => {
  const body = `{"model":"model","messages":[${"1,".repeat(1_000_000)}1]}`;
  expect(() => translate("chat", "messages", body)).toThrow("messages[0]: expected an object.");
});

test("Gemini responses without ids find their calls in any order", () => {
  const calls = many((index) => ({ functionCall: { name: `t${index}` } }));
  const responses = calls.map(({ functionCall }) => ({ functionResponse: functionCall })).reverse();
  const contents = [SAY.gemini.user("Hello"), { role: "model", parts: calls }, { parts: responses }];
  expect(translate("gemini", "messages", JSON.stringify({ contents })).sent).toContain("tool_result");
});

const fragment = (index, name, input) => ({ tool_calls: [{ index, function: { name, arguments: input } }] });
const DELTAS = {
  "pieces of text": () => many(() => ({ content: "a" })),
  calls: () => many((index) => fragment(index, "f", "{}")),
  "interleaved fragments": () => [fragment(0, "f", '{"a":"'), ...many((index) => fragment(index % 2, "f", "}"))],
  citations: () => [...many(() => ({ annotations: [{ url_citation: { url: "a" } }] })), { content: "a" }],
  "reasoning entries": () => many(() => ({ reasoning_details: [{ type: "reasoning.encrypted", data: "a" }] })),
};

test.each(Object.keys(DELTAS))("a stream of very many %s is carried whole", (kind) => {
  const choices = [...DELTAS[kind]().map((delta) => ({ delta })), { finish_reason: "stop" }];
  const bytes = Buffer.from(eventStream(choices.map((choice) => ({ choices: [choice] }))));
  for (const client of ["messages", "gemini"]) expect(carry(client, "chat", [bytes]).length).toBeGreaterThan(SIZE);
});

test("one huge event may arrive in tiny pieces", () => {
  const bytes = Buffer.from(eventStream([{ choices: [{ delta: { content: HOSTILE }, finish_reason: "stop" }] }]));
  const pieces = Array.from({ length: bytes.length / 8 + 1 }, (_, index) => bytes.subarray(index * 8, index * 8 + 8));
  expect(carry("messages", "chat", pieces)).toContain(JSON.stringify(HOSTILE));
});
