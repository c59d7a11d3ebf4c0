import type { JsonObject } from "../../conversation/json.ts";
import { asObject, asText } from "../../conversation/loose.ts";
import type { ReplyBuilder } from "../../conversation/reply-builder.ts";
import { count, isCount } from "../../conversation/usage.ts";

/** Reads the usage of either OpenAI format, in which the details are parts of their totals. */
export function readUsage(usage: JsonObject, serviceTier: unknown, reply: ReplyBuilder): void {
  const statedInput = usage.prompt_tokens ?? usage.input_tokens;
  const statedOutput = usage.completion_tokens ?? usage.output_tokens;
  const inputDetails = asObject(usage.prompt_tokens_details ?? usage.input_tokens_details);
  const outputDetails = asObject(usage.completion_tokens_details ?? usage.output_tokens_details);
  const input = count(statedInput);
  const cached =
    inputDetails.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.num_cached_tokens ?? usage.cached_tokens;
  const cacheRead = Math.min(count(cached), input);
  const written = Math.min(count(inputDetails.cache_write_tokens), input - cacheRead);
  const writtenLong = Math.min(count(asObject(inputDetails.cache_write_tokens_details).ttl_12h_tokens), written);
  // xAI and Google leave reasoning out of the output count, and in the total.
  const uncounted = isCount(statedInput) ? Math.max(0, count(usage.total_tokens) - input - count(statedOutput)) : 0;
  const output = count(statedOutput) + uncounted;
  reply.usage = {
    input: input - cacheRead - written,
    cacheRead,
    cacheWrite5m: written - writtenLong,
    cacheWrite1h: writtenLong,
    output,
    reasoning: Math.min(count(outputDetails.reasoning_tokens) || uncounted, output),
    webSearches: count(asObject(usage.server_tool_use_details).web_search_requests) || reply.usage.webSearches,
    serviceTier: asText(serviceTier) || undefined,
  };
  reply.hasFinalUsage = isCount(statedInput) && isCount(statedOutput);
}
