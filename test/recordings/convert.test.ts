import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { textOf } from "../../src/conversation/turns.ts";
import { type Converted, convert, FORMATS, GatewayError } from "../../src/index.ts";
import { readSource, sourceOf } from "../../src/toolkit/convert/source.ts";

const folder = process.env.RECORDINGS ?? "../shared/recordings";

const trips = FORMATS.flatMap((from) =>
  readdirSync(join(folder, from)).flatMap((file) => {
    const { request, response } = JSON.parse(readFileSync(join(folder, from, file), "utf8"));
    if (!request || response.status !== 200 || /\.(get|count|compact)/.test(file)) return [];
    return FORMATS.filter((to) => to !== from).map((to) => [`${from}/${file}`, to, from, request.body]);
  }),
);

const squeezed = (text) => text.replace(/<\/?system>|\s/g, "");

/** Who said what, and which result answers which call. Reasoning stays with its vendor, and is not part of it. */
function conversationOf(body, from) {
  const parts = readSource(sourceOf(body, { from })).turns.flatMap(({ role, parts }) =>
    parts.map((part) => ({ ...part, side: role === "assistant" ? "assistant" : "user" })),
  );
  const calls = parts.filter(({ type }) => type === "call");
  const results = parts.filter(({ type }) => type === "result");
  const said = (side) =>
    squeezed(
      parts
        .filter((part) => part.side === side && part.type === "text")
        .map(({ text }) => text)
        .join(""),
    );
  const inner = results.flatMap((result) => result.parts);
  return {
    user: said("user"),
    assistant: said("assistant"),
    calls: calls.map(({ name, input }) => [name, JSON.parse(input)]),
    results: calls.map(({ id }) => {
      const position = results.findIndex(({ callId }) => callId === id);
      return position < 0 ? undefined : textOf(results.splice(position, 1)[0].parts);
    }),
    media: [...parts, ...inner]
      .filter(({ type, side }) => type === "media" && side !== "assistant")
      .map(({ source }) => source.data ?? source.url ?? source.id),
  };
}

/** Each thing that a format cannot hold as it was, and the parts of the conversation that may then differ. */
const RESHAPINGS = [
  [/failed tool result|tool that a search found/, ["results"]],
  [/media in a tool result/, ["results", "user"]],
  [/text document/, ["user", "media"]],
  [/empty user message|user message added/, ["user"]],
];

const outcomes = { same: 0, reshaped: 0, refused: 0 };

test.each(trips)("%s comes back from %s with the same conversation, or says why not", (_name, to, from, body) => {
  const as = "history";
  let there: Converted;
  try {
    there = convert(body, { from, to, as });
  } catch (error) {
    expect(error).toBeInstanceOf(GatewayError);
    expect(error.message).not.toContain("would refuse");
    outcomes.refused++;
    return;
  }
  const back = convert(there.json, { from: to, to: from, as });
  const reported = JSON.stringify([there.adjustments, back.adjustments]);
  const excused = RESHAPINGS.flatMap(([cause, parts]) => (cause.test(reported) ? parts : []));
  const [before, after] = [body, JSON.parse(back.json)].map((each) => conversationOf(each, from));
  for (const part of excused) before[part] = after[part];
  expect(after).toEqual(before);
  outcomes[excused.length ? "reshaped" : "same"]++;
});

test("most recorded requests come back the same", () => {
  console.log(outcomes);
  expect(outcomes.same).toBeGreaterThan(0.75 * trips.length);
});
