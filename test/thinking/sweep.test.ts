import { expect, test } from "vitest";
import { catalogModels } from "../../src/catalog/catalog.ts";
import { FORMATS } from "../../src/conversation/format.ts";
import { EFFORTS } from "../../src/conversation/request.ts";
import { targetOn } from "../../src/exchange/target.ts";
import { CODECS } from "../../src/formats/index.ts";
import { refusalOf } from "../../src/simulator/validate.ts";
import { chooseFormat } from "../../src/translation/choose-format.ts";
import { Translation } from "../../src/translation/translate-request.ts";
import { PROVIDER_KEY, providersAt, useGateway } from "../support/gateway.ts";
import { WEATHER } from "../support/sdk-clients.ts";

const mistralAt = (url) => ({ type: "openai-compatible", base_url: `${url}/mistral/v1`, api_key: PROVIDER_KEY });
const PROVIDERS = {
  openai: "responses",
  anthropic: "messages",
  google: "gemini",
  deepseek: "chat",
  mistral: "mistral",
};
const models = catalogModels().filter(({ kind }) => kind === "chat");
const stack = useGateway((url) => ({
  providers: { ...providersAt(url), mistral: mistralAt(url) },
  models: Object.fromEntries(
    models.map(({ id, vendor }) => [id, { channels: [{ provider: PROVIDERS[vendor] ?? "chat" }] }]),
  ),
}));

const BUDGETS = [1024, 5000, 200_000];
const { name, schema } = WEATHER;

/** For each client format: a request, and each way in which that format can set reasoning. */
const CLIENTS = {
  chat: {
    request: (limit, { sampling, tools, forced }) => ({
      messages: [{ role: "user", content: "Hi" }],
      max_tokens: limit,
      ...(sampling && { temperature: 0.3, top_p: 0.8, frequency_penalty: 0.5 }),
      ...(tools && {
        tools: [{ type: "function", function: { name, parameters: schema } }],
        tool_choice: forced ? "required" : "auto",
      }),
    }),
    reasoning: [
      ...["none", ...EFFORTS].map((reasoning_effort) => ({ reasoning_effort })),
      ...BUDGETS.map((max_tokens) => ({ reasoning: { max_tokens } })),
    ],
  },
  responses: {
    request: (limit, { sampling, tools, forced }) => ({
      input: "Hi",
      max_output_tokens: limit,
      ...(sampling && { temperature: 0.3, top_p: 0.8 }),
      ...(tools && {
        tools: [{ type: "function", name, parameters: schema }],
        tool_choice: forced ? "required" : "auto",
      }),
    }),
    reasoning: [undefined, "none", ...EFFORTS].map((effort) => ({ reasoning: { effort, summary: "auto" } })),
  },
  messages: {
    request: (limit, { sampling, tools, forced }) => ({
      messages: [{ role: "user", content: "Hi" }],
      max_tokens: limit ?? 32_000,
      ...(sampling && { temperature: 0.3, top_p: 0.8, top_k: 20 }),
      ...(tools && { tools: [{ name, input_schema: schema }], tool_choice: { type: forced ? "any" : "auto" } }),
    }),
    reasoning: [
      ...[undefined, "low", "xhigh", "max"].flatMap((effort) =>
        [undefined, { type: "disabled" }, { type: "adaptive" }].map((thinking) => ({
          thinking,
          output_config: effort && { effort },
        })),
      ),
      ...BUDGETS.map((budget_tokens) => ({ thinking: { type: "enabled", budget_tokens } })),
    ],
  },
  gemini: {
    request: (limit, { sampling, tools, forced }, thinkingConfig) => ({
      contents: [{ role: "user", parts: [{ text: "Hi" }] }],
      generationConfig: {
        maxOutputTokens: limit,
        thinkingConfig,
        ...(sampling && { temperature: 1.5, topP: 0.8, topK: 20 }),
      },
      ...(tools && {
        tools: [{ functionDeclarations: [{ name, parametersJsonSchema: schema }] }],
        toolConfig: { functionCallingConfig: { mode: forced ? "ANY" : "AUTO" } },
      }),
    }),
    reasoning: [
      { includeThoughts: true },
      ...["MINIMAL", "LOW", "MEDIUM", "HIGH", "XHIGH"].map((thinkingLevel) => ({ thinkingLevel })),
      ...[0, -1, 1, ...BUDGETS].map((thinkingBudget) => ({ thinkingBudget })),
    ],
  },
};

const LIMITS = [undefined, 1, 1024, 1025, 4096, 1_000_000];
const VARIATIONS = [{}, { sampling: true, tools: true }, { tools: true, forced: true }];

function* requestsOf(format) {
  const { request, reasoning } = CLIENTS[format];
  for (const limit of LIMITS) {
    for (const variation of VARIATIONS) {
      for (const setting of reasoning)
        yield { body: { ...request(limit, variation, setting), ...(format !== "gemini" && setting) } };
      for (const think of [false, true]) yield { body: request(limit, variation), think };
    }
  }
}

/** The distinct requests that the provider would get. Many client requests become the same one. */
function translationsFor(channel, model) {
  const distinct = new Map();
  for (const client of FORMATS) {
    for (const { body, think } of requestsOf(client)) {
      const given = client === "gemini" ? body : { model, ...body };
      const request = CODECS[client].client.readRequest(given, { model, stream: false });
      const format = chooseFormat(request, channel.formats, channel.traits);
      const { noTools, noForcedTool } = channel.traits.quirks;
      const cannotBeDone =
        (noTools && request.tools.length) || (noForcedTool && request.settings.toolChoice?.mode === "required");
      if (cannotBeDone) continue;
      const { members, passThrough } = new Translation(request, targetOn(channel, format), { think });
      distinct.set(JSON.stringify(passThrough ? { ...given, ...members } : members), format);
    }
  }
  return distinct;
}

test.each(models)(
  "$id refuses no mix of format, reasoning, output limit, sampling and tool choice",
  async ({ id, vendor }) => {
    const [channel] = (await stack.server.gateway.router.resolve(id)).model.channels;
    const dialect = channel.provider.type === "openai-compatible" ? vendor : undefined;
    const requests = [...translationsFor(channel, id)];
    const refused = requests.flatMap(([raw, format]) => {
      const refusal = refusalOf({ format, model: id, raw, body: JSON.parse(raw), dialect });
      return refusal ? `${refusal.message} ${raw}` : [];
    });
    expect(requests.length).toBeGreaterThan(5);
    expect(refused.slice(0, 2)).toEqual([]);
  },
);
