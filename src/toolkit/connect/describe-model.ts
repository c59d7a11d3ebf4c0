// Finds a model's true limits: from the running gateway, or else from what it would be started with.
import * as z from "zod";
import { findModel } from "../../catalog/catalog.ts";
import { parseObject } from "../../conversation/json.ts";
import { asObject, asText } from "../../conversation/loose.ts";
import { createProviders } from "../../providers/index.ts";
import { Router } from "../../routing/router.ts";
import type { Settings } from "../../settings/schema.ts";
import { printable } from "../printable.ts";
import type { Connection } from "./connection.ts";

interface Description extends Pick<Connection, "contextWindow" | "maxOutputTokens"> {
  vendor?: string;
  isEmbedding: boolean;
}

const TIMEOUT_MS = 5000;

const limit = z.int().positive().nullable();
const entrySchema = z.object({
  owned_by: z.string(),
  tokenlab: z.object({ category: z.string(), max_input_tokens: limit, max_output_tokens: limit }),
});

/** Undefined where no gateway answers, or it wants a key and there is none. */
export async function askGateway({ url, key, model }: Connection): Promise<Description | undefined> {
  const response = await fetch(`${url}/v1/models/${encodeURIComponent(model)}`, {
    headers: key === undefined ? {} : { authorization: `Bearer ${key}` },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => undefined);
  if (!response || (response.status === 401 && key === undefined)) return undefined;
  const body = parseObject(await response.text());
  const entry = entrySchema.safeParse(body).data;
  if (!entry) {
    const refusal = printable(asText(asObject(body?.error).message), key);
    throw new Error(refusal || `${url} answered ${response.status}, and not as Dragoman does. Check --url.`);
  }
  return {
    contextWindow: entry.tokenlab.max_input_tokens ?? undefined,
    maxOutputTokens: entry.tokenlab.max_output_tokens ?? undefined,
    vendor: entry.owned_by,
    isEmbedding: entry.tokenlab.category === "embedding",
  };
}

/** The gateway may run elsewhere with other settings, so a name that these do not serve is not an error. */
export function describeOffline(name: string, settings: Settings): Description {
  const served = new Router(settings, createProviders(settings, {})).find(name)?.model;
  const model = served ? { ...served.traits, kind: served.kind } : findModel(name);
  return {
    contextWindow: model?.contextWindow,
    maxOutputTokens: model?.maxOutputTokens,
    vendor: model?.vendor,
    isEmbedding: model?.kind === "embedding",
  };
}

/** OpenAI sets the output limit aside from the window, whatever the request asks for. */
export function inputLimit({ contextWindow, maxOutputTokens = 0, vendor }: Description): number | undefined {
  if (!contextWindow || vendor !== "openai") return contextWindow;
  return Math.max(contextWindow - maxOutputTokens, Math.floor(contextWindow / 2));
}
