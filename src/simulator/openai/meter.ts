import type { Call } from "../call.ts";
import type { Usage } from "../plan.ts";
import { Refusal } from "../refusal.ts";
import { cacheImplicitly, prefixes } from "../tokens.ts";
import type { Settings } from "./common.ts";

const minimumCached = 1024;

/** Counts the prompt, refuses it if it overflows, and reads and fills the implicit cache. */
export function meter(call: Call, { body, model, effort, prompt }: Settings, segments: unknown[]): Partial<Usage> {
  const positions = prefixes(segments, [body.model, body.prompt_cache_key, effort, prompt.outputSchema]);
  const tokens = positions.at(-1)?.tokens ?? 0;
  const window = call.world.options.contextWindow ?? model.window;
  if (tokens > window) {
    const complaint =
      prompt.format === "chat"
        ? {
            param: "messages",
            message: `This model's maximum context length is ${window} tokens. However, your messages resulted in ${tokens} tokens. Please reduce the length of the messages.`,
          }
        : {
            param: "input",
            message: "Your input exceeds the context window of this model. Please adjust your input and try again.",
          };
    throw new Refusal("the prompt fits the window", { ...complaint, code: "context_length_exceeded" });
  }
  if (body.prompt_cache_options?.mode === "explicit" && !call.record.raw.includes('"prompt_cache_breakpoint"'))
    return { input: tokens };
  const seen = cacheImplicitly(call.world.cache, positions, minimumCached);
  const cacheRead = model.explicitCache ? seen : seen - (seen % 128);
  const cacheWrite = model.explicitCache && tokens >= minimumCached ? tokens - cacheRead : 0;
  return { input: tokens - cacheRead - cacheWrite, cacheRead, cacheWrite };
}
