// Gemini's explicit caches. Making one is billed as input.
import * as z from "zod/mini";
import { invalidRequest } from "../conversation/errors.ts";
import { type JsonObject, stringifyJson } from "../conversation/json.ts";
import { asObject } from "../conversation/loose.ts";
import { count } from "../conversation/usage.ts";
import { chooseModel } from "../exchange/admit.ts";
import { camelCased } from "../formats/gemini/protobuf.ts";
import { check, someText } from "../formats/reading.ts";
import type { Channel } from "../routing/served-model.ts";
import { GEMINI_CACHES, readDescription } from "./collections.ts";
import { bareName, geminiName, likelyTokens, mostTokens } from "./gemini.ts";
import { checkResources } from "./guard.ts";
import { askHolder, canHold } from "./holders.ts";
import { Owned } from "./owned.ts";
import { registryOf } from "./registry.ts";
import { type Answer, billed, type Caller, chargeInput, overChannels, plainAsk, readReply } from "./side-call.ts";

/** Google charges for each hour of storage, which no budget sees. */
const LONGEST_BUDGETED_LIFE_MS = 24 * 3_600_000;

const lifetimeSchema = z.object({
  ttl: z.nullish(z.string().check(z.regex(/^\d+(?:\.\d+)?s$/, 'expected seconds, such as "3600s"'))),
  expireTime: z.nullish(z.iso.datetime({ offset: true })),
});

export async function createCache(caller: Caller, given: JsonObject): Promise<Answer> {
  const { gateway, key, signal } = caller;
  const body = camelCased(given);
  const modelAsked = bareName(check(someText, body.model, "model"));
  readLifetime(caller, body);
  const ask = plainAsk(caller, "cache", modelAsked, "gemini");
  const { model } = await chooseModel(gateway, ask);
  const account = await checkResources(gateway, key, { format: "gemini", model: modelAsked, body });
  const isHolder = canHold(caller, GEMINI_CACHES);
  const accepts = (each: Channel) => each.model === model && isHolder(each) && (!account || each.account === account);
  if (!model.channels.some(accepts))
    throw invalidRequest(
      "model",
      `${model.id} has no channel that keeps caches, which takes a provider of type gemini.`,
    );

  const likely = likelyTokens(body.contents);
  const tokens = { likelyTokens: likely, mostTokens: mostTokens(body, body.contents, model) };
  return billed(caller, { ask, model, ...tokens }, (bill) =>
    overChannels(gateway.router.route(model, 0, undefined, accepts), bill, signal, async (channel) => {
      Object.assign(bill, { channel, upstreamFormat: "gemini" });
      const sent = stringifyJson({ ...body, model: geminiName(channel.upstreamModel) });
      const request = { format: "gemini", method: "POST", path: "/v1beta/cachedContents", body: sent } as const;
      const { json } = await readReply(await askHolder(caller, channel, request));
      chargeInput(bill, model, count(asObject(json.usageMetadata).totalTokenCount), likely);
      const cache = readDescription(GEMINI_CACHES, channel.account, { ...json, model: geminiName(model.id) });
      return { body: stringifyJson(cache.description), writes: registryOf(gateway).record(key, cache) };
    }),
  );
}

/** Only its lifetime can change. */
export async function updateCache(caller: Caller, name: string, body: JsonObject): Promise<Answer> {
  const cache = await Owned.find(caller, GEMINI_CACHES, name);
  return cache.describe({ method: "PATCH", body: stringifyJson(readLifetime(caller, camelCased(body))) });
}

function readLifetime({ key }: Caller, body: JsonObject) {
  const lifetime = check(lifetimeSchema, body, "");
  const { ttl, expireTime } = lifetime;
  const life = Math.max(ttl ? Number.parseFloat(ttl) * 1000 : 0, expireTime ? Date.parse(expireTime) - Date.now() : 0);
  if (key.budget === undefined || life <= LONGEST_BUDGETED_LIFE_MS) return lifetime;
  throw invalidRequest(ttl ? "ttl" : "expireTime", "a key with a budget may keep a cache for 24 hours at a time.");
}
