import fc from "fast-check";
import { expect, test } from "vitest";
import { meaningOf, payloadsOf } from "../support/meaning.ts";
import { CROSSINGS, PAIRS } from "../support/pairs.ts";
import { eventStream } from "../support/stub.ts";
import { carry, steady } from "./crossing.ts";
import { sampleReplies } from "./samples.ts";

const replies = await sampleReplies();

test.each(PAIRS)(
  "to %s from %s, any split of the bytes and any line ending give the same stream",
  (client, upstream) => {
    const { streamed } = replies[upstream];
    const whole = steady(carry(client, upstream, [Buffer.from(streamed)]));
    const sizes = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1, maxLength: 8 });
    const property = fc.property(sizes, fc.constantFrom("\n", "\r\n", "\r"), (lengths, ending) => {
      const bytes = Buffer.from(streamed.replace(/\r?\n/g, ending));
      const chunks = [];
      for (let start = 0; start < bytes.length; start += chunks.at(-1).length) {
        chunks.push(bytes.subarray(start, start + lengths[chunks.length % lengths.length]));
      }
      expect(steady(carry(client, upstream, chunks))).toBe(whole);
    });
    fc.assert(property, { seed: 2027, numRuns: 20, examples: [[[1], "\r\n"]] });
  },
);

test.each(PAIRS)("to %s from %s, a stream that stops before its finish reason is an error", (client, upstream) => {
  const { streamed } = replies[upstream];
  const ending = /"finish_reason":"|"response\.completed"|"message_stop"|"finishReason"/.exec(streamed).index;
  for (let length = 0; length <= ending; length += 53) {
    expect(() => carry(client, upstream, [Buffer.from(streamed.slice(0, length))])).toThrow(/provider/);
  }
});

test.each(CROSSINGS.filter(([, upstream]) => upstream === "responses"))(
  "%s gets all of the Responses items that overlap",
  (client) => {
    const event = (type, output_index, members) => ({ type: `response.${type}`, output_index, ...members });
    const thought = { type: "reasoning", id: "rs_1", summary: [] };
    const message = { type: "message", content: [{ type: "output_text", text: "One two \ud83d" }] };
    const call = { type: "function_call", call_id: "call_1", name: "f" };
    const stream = eventStream([
      event("output_item.added", 0, { item: thought }),
      event("output_item.added", 1, { item: { type: "message" } }),
      event("output_text.delta", 1, { delta: "One " }),
      event("output_item.done", 0, { item: thought }),
      event("output_item.added", 2, { item: call }),
      event("function_call_arguments.delta", 2, { delta: '{"n":12345678901234567890}' }),
      event("output_text.delta", 1, { delta: "two \ud83d" }),
      event("output_item.done", 1, { item: message }),
      event("completed", undefined, { response: { output: [] } }),
    ]);
    const output = carry(client, "responses", [Buffer.from(stream)]);
    expect(meaningOf(client, payloadsOf(output))).toMatchObject({ text: "One two \ud83d", calls: [{ name: "f" }] });
    expect(output).toContain("12345678901234567890");
  },
);
