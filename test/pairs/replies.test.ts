import { describe, expect, test } from "vitest";
import { FORMATS } from "../../src/conversation/format.ts";
import { ask } from "../support/ask.ts";
import { MODELS } from "../support/gateway.ts";
import { CROSSINGS, LENIENT, PAIRS, SAY, usePairs, withStreams } from "../support/pairs.ts";
import { CONVERSATIONS, WEATHER } from "../support/sdk-clients.ts";
import { promptOf } from "../support/upstream.ts";
import { WEB_SEARCH } from "./features.ts";

const stack = usePairs();
const text = (text, more = {}) => ({ type: "text", text, ...more });
const answerTo = (client, model, stream, ...plans) => {
  stack.sim.script(plans);
  return ask(client, { url: stack.url, model, stream });
};

test.each(withStreams(PAIRS))("endings, usage and errors cross from %s to %s (stream: %s)", async (...route) => {
  const [client, upstream, stream] = route;
  const answer = (plan) => answerTo(client, LENIENT[upstream], stream, plan);
  const usage = { input: 70, cacheRead: 30, cacheWrite: 0, cacheWrite1h: 0, output: 25, reasoning: 5 };
  expect(await answer({ blocks: [text("Done")], usage })).toMatchObject({
    text: "Done",
    finish: "stop",
    usage: { input: 100, cached: 30, output: 25, reasoning: 5 },
  });
  expect(await answer({ blocks: [text("Cut")], finish: "length" })).toMatchObject({ text: "Cut", finish: "length" });
  expect(await answer({ blocks: [text("So")], finish: "filtered" })).toMatchObject({ text: "So", finish: "filtered" });

  const refused = await answer({ blocks: [{ type: "refusal", text: "I cannot." }] });
  // Gemini gives no words, and Claude gives them as an explanation.
  if (upstream !== "gemini") expect(refused.text + refused.refusal).toContain("I cannot.");
  expect(refused.refusal || refused.finish === "filtered").toBeTruthy();

  stack.sim.inject({ type: "status", status: 400, message: "That will not do." });
  expect(await answer("")).toMatchObject({ status: 400, error: "That will not do." });
});

test.each(withStreams(FORMATS.map((format) => [format])))(
  "a generation that Gemini marks as failed is an error to %s, unless it can read the mark (stream: %s)",
  async (client, stream) => {
    stack.sim.script([{ blocks: [], nativeFinish: "MALFORMED_FUNCTION_CALL" }]);
    const reply = await stack.send(client, MODELS.gemini, {}, { stream });
    expect(reply.status).toBe(client === "gemini" ? 200 : 502);
    expect(reply.raw).toContain("MALFORMED_FUNCTION_CALL");
  },
);

const PAUSING = CROSSINGS.filter(([, upstream]) => upstream === "messages" || upstream === "gemini");

describe("web search", () => {
  const page = { url: "https://example.com/tides", title: "Tides" };
  const search = { type: "search", query: "tides", sources: [page] };
  const cited = text("High tide is at 六 o'clock.", { citations: [page] });
  const free = { input: 0, cacheRead: 0, cacheWrite: 0, cacheWrite1h: 0, output: 0, reasoning: 0 };
  const searching = PAIRS.filter(([, upstream]) => upstream !== "chat");

  test.each(withStreams(searching))("from %s to %s is cited, billed and continued (stream: %s)", async (...route) => {
    const [client, upstream, stream] = route;
    const model = MODELS[upstream];
    stack.sim.script(() => ({ blocks: [{ type: "reasoning", text: "Search." }, search, cited], usage: free }));
    const key = await stack.newKey();
    const headers = { authorization: `Bearer ${key.key}` };
    const reply = await stack.send(client, model, WEB_SEARCH[client], { stream, headers });
    expect(reply).toMatchObject({ text: cited.text, citations: [page.url] });
    expect(stack.sent).toMatchObject(WEB_SEARCH[upstream]);
    const { spent_usd } = await (await stack.fetch(`/admin/keys/${key.id}`)).json();
    expect(spent_usd).toBe(upstream === "gemini" ? 0.014 : 0.01);

    const talk = CONVERSATIONS[client]({ url: () => stack.url, model, stream, extra: WEB_SEARCH[client] });
    await talk.ask("When is high tide?");
    stack.forgetReasoning();
    await talk.ask("And tomorrow?");
    const [, first, second] = stack.sim.requests;
    expect(second.replayed).toEqual(first.signatures);
    if (upstream === "messages") expect(promptOf(second).history[1].content).toMatchObject(first.reply.content);
    if (upstream === "responses") expect(second.body.input.map(({ type }) => type)).toContain("web_search_call");
  });

  test.each(CROSSINGS)("a %s conversation that searched elsewhere goes on at %s", async (client, upstream) => {
    const options = { url: () => stack.url, extra: WEB_SEARCH[client] };
    stack.sim.script([{ blocks: [search, cited] }, { blocks: [search, cited] }]);
    const first = CONVERSATIONS[client]({ ...options, model: MODELS[upstream === "chat" ? "gemini" : upstream] });
    await first.ask("When is high tide?");
    const second = CONVERSATIONS[client]({ ...options, model: MODELS[client === "chat" ? "messages" : client] });
    second.history.push(...first.history);
    expect((await second.ask("And tomorrow?")).text).toBe(cited.text);
    expect(stack.sim.refusals()).toEqual([]);
  });

  test("Gemini's Developer API is told that it may combine its search with functions", async () => {
    await stack.send("chat", MODELS.gemini, { ...WEB_SEARCH.chat, tools: SAY.chat.tools([WEATHER]) });
    expect(stack.sent.toolConfig).toEqual({
      functionCallingConfig: { mode: "VALIDATED" },
      includeServerSideToolInvocations: true,
    });
    expect(stack.sim.refusals()).toEqual([]);
  });

  test.each(withStreams(PAUSING))("a %s client never sees %s pause (stream: %s)", async (client, upstream, stream) => {
    const usage = { ...free, input: 10, output: 5 };
    const paused = { blocks: [text("Looking. "), search], finish: "pause", usage };
    stack.sim.script([paused, { blocks: [text("Found.")], usage }]);
    const reply = await stack.send(client, MODELS[upstream], WEB_SEARCH[client], { stream });
    expect(reply).toMatchObject({ text: "Looking. Found.", finish: "stop", usage: { input: 20, output: 10 } });
    expect(stack.sim.requests.map(({ status }) => status)).toEqual([200, 200]);
  });
});

test.each(withStreams(FORMATS.map((format) => [format])))(
  "a %s client changes vendor at every step of a tool loop, and each gets back only its own (stream: %s)",
  async (client, stream) => {
    const call = { type: "call", name: WEATHER.name, input: { city: "Oslo" } };
    stack.sim.script(({ step }) => ({ blocks: [{ type: "reasoning", text: `Step ${step}.` }, text("So."), call] }));
    const history = [];
    let calls;
    for (const upstream of [...FORMATS, ...FORMATS.toReversed(), ...FORMATS]) {
      const talk = CONVERSATIONS[client]({ url: () => stack.url, model: MODELS[upstream], stream, tools: [WEATHER] });
      talk.history.push(...history);
      ({ calls } = await (calls ? talk.answer(calls, () => "Mild") : talk.ask("Weather?")));
      history.splice(0, history.length, ...talk.history);
    }
    expect(stack.sim.refusals()).toEqual([]);
    for (const [index, { format, replayed }] of stack.sim.requests.entries()) {
      const own = stack.sim.requests.slice(0, index).filter((earlier) => earlier.format === format);
      expect(replayed).toEqual(own.flatMap(({ signatures }) => signatures));
    }
  },
);
