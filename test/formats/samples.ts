import { FORMATS } from "../../src/conversation/format.ts";
import { startSimulator } from "../../src/simulator/index.ts";
import { WEB_SEARCH } from "../pairs/features.ts";
import { MODELS } from "../support/gateway.ts";
import { requestOf } from "../support/pairs.ts";
import { pathOf } from "../support/stub.ts";

const page = { url: "https://example.com/", title: "Example" };
const call = (city) => ({ type: "call", name: "get_weather", input: { city } });
const BLOCKS = [
  { type: "reasoning", text: "先查东京。" },
  { type: "redacted" },
  { type: "search", query: "Wetter", sources: [page] },
  { type: "text", text: "Un instant… 🌦", citations: [page] },
  call("東京"),
  call("Zürich"),
];

/** One reply with every kind of part, as each provider writes it plain and streamed. */
export async function sampleReplies() {
  const sim = await startSimulator();
  sim.script(() => ({ blocks: BLOCKS }));
  const fetchReply = async (format, stream) => {
    const model = MODELS[format];
    const response = await fetch(sim.url + (format === "chat" ? "/deepseek" : "") + pathOf(format, model, stream), {
      method: "POST",
      headers: { authorization: "Bearer any", "x-goog-api-key": "any", "anthropic-version": "2023-06-01" },
      body: JSON.stringify(requestOf(format, model, format === "chat" ? {} : WEB_SEARCH[format], stream)),
    });
    if (!response.ok) throw new Error(await response.text());
    return response.text();
  };
  const replies = {};
  for (const format of FORMATS)
    replies[format] = { plain: await fetchReply(format, false), streamed: await fetchReply(format, true) };
  await sim.close();
  return replies;
}
