import { afterAll, expect, test } from "vitest";
import { FORMATS } from "../../src/conversation/format.ts";
import { announce } from "../../src/conversation/reply.ts";
import { noUsage } from "../../src/conversation/usage.ts";
import { CODECS } from "../../src/formats/index.ts";
import { HttpOutlet } from "../../src/server/http-outlet.ts";
import { translate } from "../formats/crossing.ts";
import { ask } from "../support/ask.ts";
import { MODELS } from "../support/gateway.ts";
import { CROSSINGS, LENIENT, PAIRS, requestOf, SAY, usePairs } from "../support/pairs.ts";
import { WEATHER } from "../support/sdk-clients.ts";
import { startStub } from "../support/stub.ts";

const stack = usePairs();
const stub = await startStub();
afterAll(stub.close);

const text = (text) => ({ type: "text", text });
const call = (city) => ({ type: "call", name: WEATHER.name, input: { city } });
const MIXED = [{ type: "reasoning", text: "Hm." }, text("Erst 🌦 "), call("東京"), text("dann."), call("Oslo")];
const CALLS = [{ input: { city: "東京" } }, { input: { city: "Oslo" } }];

const streamOf = (client, upstream, plan) => {
  stack.sim.script([plan]);
  return stack.send(client, MODELS[upstream], { tools: SAY[client].tools([WEATHER]) }, { stream: true });
};

/** What each format promises about a stream's form, beyond what its SDK checks. */
const FORMS = {
  chat({ payloads, raw }) {
    const fragments = payloads.flatMap(({ choices }) => choices[0]?.delta.tool_calls ?? []);
    expect(fragments.filter(({ id }) => id).map(({ index }) => index)).toEqual([0, 1]);
    expect(payloads.flatMap(({ choices }) => choices[0]?.finish_reason ?? [])).toEqual(["tool_calls"]);
    expect(raw).toMatch(/data: \[DONE\]\n\n$/);
  },
  responses({ payloads }) {
    const of = (type) => payloads.filter((event) => event.type === `response.${type}`);
    expect(payloads.map((event) => event.sequence_number)).toEqual([...payloads.keys()]);
    expect(payloads.at(-1).response.output).toEqual(of("output_item.done").map(({ item }) => item));
    for (const kind of ["output_text", "function_call_arguments", "reasoning_summary_text"]) {
      for (const done of of(`${kind}.done`)) {
        const deltas = of(`${kind}.delta`).filter(({ item_id }) => item_id === done.item_id);
        expect(done.text ?? done.arguments).toBe(deltas.map(({ delta }) => delta).join(""));
      }
    }
  },
  messages({ payloads }) {
    const DELTAS = { text: /text|citations/, thinking: /thinking|signature/, tool_use: /json/ };
    let [open, count] = [undefined, 0];
    for (const { type, index, content_block, delta } of payloads.filter((event) => "index" in event)) {
      expect([index, open === undefined]).toEqual([count, type === "content_block_start"]);
      if (delta) expect(delta.type).toMatch(DELTAS[open.type]);
      else [open, count] = content_block ? [content_block, count] : [undefined, count + 1];
    }
    expect(payloads.at(-2).delta.stop_reason).toBe("tool_use");
  },
  gemini({ raw }) {
    expect(raw).toMatch(/^(?:data: \{.*\}\n\n)+$/);
  },
};

test.each(PAIRS)("text between parallel calls keeps a %s stream in form, from %s", async (client, upstream) => {
  const reply = await streamOf(client, upstream, { blocks: MIXED });
  expect(reply).toMatchObject({ text: "Erst 🌦 dann.", calls: CALLS });
  FORMS[client](reply);
});

test.each(CROSSINGS)("a call that the limit cuts ends a %s stream as cut, from %s", async (client, upstream) => {
  const cut = upstream === "gemini" ? call("Oslo") : { ...call(""), input: '{"city":"Os' };
  const reply = await streamOf(client, upstream, { blocks: [cut], finish: "length" });
  expect(reply.finish).toBe("length");
  if (client === "gemini" && upstream !== "gemini") expect(reply.calls).toEqual([]);
});

test.each(PAIRS)("a %s stream that %s breaks off ends in an error that the SDK sees", async (client, upstream) => {
  stack.sim.script(() => ({ blocks: [text("A long enough answer to be cut in the middle.")] }));
  for (const type of ["cut", "error", "garbage"]) {
    stack.sim.inject({ type });
    const { error } = await ask(client, { url: stack.url, model: LENIENT[upstream], stream: true });
    expect(error, type).toMatch(/^(?!The SDK threw)./);
    await stack.server.reload(stack.server.gateway.settings);
  }
});

test.each(FORMATS)("keep-alives before and within a %s reply cost its SDK no content", async (client) => {
  const { request, translation } = translate(
    client,
    client,
    JSON.stringify(requestOf(client, "model", {}, true)),
    true,
  );
  let body = "";
  const outlet = new HttpOutlet({ write: (text) => (body += text) });
  const context = { request, model: "model", provenance: translation, usage: noUsage };
  const writer = CODECS[client].client.replyWriter(context, (event, data) => outlet.send(event, data));
  const parts = ["One. ", "Two."].map((text) => ({ type: "text", text }));
  for (const part of parts) {
    writer.keepAlive();
    announce(part, writer);
  }
  writer.finish({ reason: "stop", parts, usage: noUsage() });
  outlet.flush();

  stub.reply = { body };
  expect(await ask(client, { url: stub.url, model: "model", stream: true })).toMatchObject({ text: "One. Two." });
  // Codex's idle timer does not notice a comment, and Gemini CLI loses what follows one.
  expect(/^:/m.test(body)).toBe(client === "chat");
});
