import { text } from "node:stream/consumers";
import { GatewayError } from "../conversation/errors.ts";
import { FORMAT_NAMES, FORMATS } from "../conversation/format.ts";
import { isObject, type JsonObject, parseObject } from "../conversation/json.ts";
import { asObject } from "../conversation/loose.ts";
import { pathSegment } from "./paths.ts";
import type { ListedModel, Provider } from "./provider.ts";

const DETAILS_AT_ONCE = 8;

type Entry = JsonObject & { id: string };

/** Reads `GET /models` of an OpenAI-compatible server. */
export async function listCompatibleModels(provider: Provider, signal: AbortSignal): Promise<ListedModel[]> {
  const { data } = await getObject(provider, "/models", signal);
  if (!Array.isArray(data)) throw noList(provider, "its answer has no `data` array");
  const entries = data.filter((entry): entry is Entry => isObject(entry) && typeof entry.id === "string");

  // A server with the `tokenlab` extension may publish formats on the detail route alone.
  const incomplete = entries
    .filter(({ tokenlab }) => isObject(tokenlab) && !tokenlab.accepted_request_formats)
    .values();
  const fetchDetails = async () => {
    for (const entry of incomplete) {
      const { tokenlab } = await getDetail(provider, entry.id, signal);
      entry.tokenlab = { ...asObject(entry.tokenlab), ...asObject(tokenlab) };
    }
  };
  await Promise.all(Array.from({ length: DETAILS_AT_ONCE }, fetchDetails));
  return entries.map(listedModel);
}

/** A model whose details cannot be read is still served, in the provider's own formats. */
async function getDetail(provider: Provider, id: string, signal: AbortSignal): Promise<JsonObject> {
  try {
    return await getObject(provider, `/models/${pathSegment(id)}`, signal);
  } catch {
    return {};
  }
}

async function getObject(provider: Provider, path: string, signal: AbortSignal): Promise<JsonObject> {
  const { status, body } = await provider.request({ format: "chat", method: "GET", path, credential: 0, signal });
  const answer = parseObject(await text(body));
  if (status !== 200) throw noList(provider, `it answered with status ${status}`);
  if (answer === undefined) throw noList(provider, "its answer is not a JSON object");
  return answer;
}

function listedModel(entry: Entry): ListedModel {
  const tokenlab = asObject(entry.tokenlab);
  const accepted = tokenlab.accepted_request_formats;
  const formats = Array.isArray(accepted) ? FORMATS.filter((format) => accepted.includes(FORMAT_NAMES[format])) : [];
  return {
    id: entry.id,
    formats: formats.length > 0 ? formats : undefined,
    contextWindow: firstCount(
      tokenlab.max_input_tokens,
      entry.context_length,
      entry.context_window,
      entry.max_model_len,
    ),
    maxOutputTokens: firstCount(
      tokenlab.max_output_tokens,
      entry.max_completion_tokens,
      asObject(entry.top_provider).max_completion_tokens,
    ),
  };
}

function firstCount(...values: unknown[]): number | undefined {
  return values.find((value): value is number => Number.isSafeInteger(value) && Number(value) > 0);
}

function noList(provider: Provider, problem: string): GatewayError {
  const message = `Provider "${provider.name}" did not list its models: ${problem}. Check its base_url and api_key.`;
  return new GatewayError(502, "upstream_error", message);
}
