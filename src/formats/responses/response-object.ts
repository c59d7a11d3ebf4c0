import { mintId } from "../../conversation/ids.ts";
import type { JsonObject } from "../../conversation/json.ts";
import { asObject, asObjects } from "../../conversation/loose.ts";
import { totalInput, type Usage } from "../../conversation/usage.ts";

export function now(): number {
  return Math.floor(Date.now() / 1000);
}

/** The members of a response that repeat its request, with every key that Open Responses requires. */
export function echoRequest(body: JsonObject, overrides?: JsonObject): JsonObject {
  const text = asObject(body.text);
  return {
    id: overrides?.id ?? mintId("resp"),
    object: "response",
    created_at: now(),
    previous_response_id: null,
    instructions: body.instructions ?? null,
    tools: asObjects(body.tools).map((tool) =>
      tool.type === "function" ? { description: null, parameters: null, strict: null, ...tool } : tool,
    ),
    tool_choice: body.tool_choice ?? "auto",
    parallel_tool_calls: body.parallel_tool_calls ?? true,
    truncation: body.truncation ?? "disabled",
    text: { ...text, format: text.format ?? { type: "text" } },
    reasoning: { effort: null, summary: null, ...asObject(body.reasoning) },
    temperature: body.temperature ?? 1,
    top_p: body.top_p ?? 1,
    presence_penalty: body.presence_penalty ?? 0,
    frequency_penalty: body.frequency_penalty ?? 0,
    top_logprobs: body.top_logprobs ?? 0,
    max_output_tokens: body.max_output_tokens ?? null,
    max_tool_calls: body.max_tool_calls ?? null,
    store: false,
    background: false,
    metadata: body.metadata ?? {},
    safety_identifier: body.safety_identifier ?? null,
    prompt_cache_key: body.prompt_cache_key ?? null,
    ...overrides,
  };
}

/** The members of a response that change as it runs, as they are before any output. */
export function progress(model: string, status: string): JsonObject {
  return {
    model,
    status,
    completed_at: null,
    error: null,
    incomplete_details: null,
    service_tier: "default",
    output: [],
    usage: null,
  };
}

// An object that gains this many members one by one becomes a hash table, which is slow to fill and to write.
const BLANK: JsonObject = JSON.parse(JSON.stringify({ ...echoRequest({}, { id: "" }), ...progress("", "") }));

/** A whole response, from its echo, its progress and whatever overrides those. */
export function responseOf(...parts: JsonObject[]): JsonObject {
  return Object.assign({ ...BLANK }, ...parts);
}

export function writeUsage(usage: Usage): JsonObject {
  const input = totalInput(usage);
  return {
    input_tokens: input,
    input_tokens_details: {
      cached_tokens: usage.cacheRead,
      cache_write_tokens: usage.cacheWrite5m + usage.cacheWrite1h,
    },
    output_tokens: usage.output,
    output_tokens_details: { reasoning_tokens: usage.reasoning },
    total_tokens: input + usage.output,
  };
}
