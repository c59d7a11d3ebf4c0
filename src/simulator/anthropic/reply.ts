import { type Answer, eventFrame, type Stream } from "../call.ts";
import type { Generated, Output } from "../generate.ts";
import type { Usage } from "../plan.ts";
import { digest, isObject, type JsonObject, list, newId, ofType, parseJson, pieces, textOf } from "../values.ts";
import { pausedReplies, searchSeal } from "./content-rules.ts";
import { envelope } from "./errors.ts";
import { type ContentBlock, hasBeta, type Request } from "./request.ts";
import { type Reading, signThinking } from "./thinking.ts";

const stopReasons = {
  stop: "end_turn",
  calls: "tool_use",
  length: "max_tokens",
  filtered: "refusal",
  pause: "pause_turn",
};

export function reply(request: Request, reading: Reading, output: Output): Answer {
  const written = output.blocks.flatMap((planned) =>
    blocksFor(planned).map((block) => ({ block, text: planned.text })),
  );
  const content = written.map(({ block }) => block);
  signThinking(request, reading, content);
  if (output.finish === "pause") pausedReplies(request.call).set(digest(textOf(content.at(-1))), {});

  const [refusal] = ofType(output.blocks, "refusal");
  const reason = refusal ? "refusal" : stopReasons[output.finish];
  const ending = {
    stop_reason: output.nativeFinish ?? (output.stopSequence ? "stop_sequence" : reason),
    stop_sequence: output.stopSequence ?? null,
    stop_details: reason === "refusal" ? { type: "refusal", category: null, explanation: refusal?.text ?? null } : null,
  };
  const head = {
    id: newId("msg_"),
    type: "message",
    role: "assistant",
    model: request.body.model,
    ...(hasBeta(request, "thinking-binding-controls-") && { input_transformations: reading.transformations }),
  };
  const { counts, tier } = usageFor(output.usage);
  const json = { ...head, content, ...ending, usage: { ...counts, ...tier } };
  if (!request.body.stream) return { json };

  const early = { ...json.usage, output_tokens: 1, output_tokens_details: undefined, server_tool_use: undefined };
  const message = { ...head, content: [], stop_reason: null, stop_sequence: null, stop_details: null, usage: early };
  const stream: Stream = {
    opening: [eventFrame("message_start", { message }), eventFrame("ping")],
    content: written.flatMap(({ block, text }, index) => {
      const [content_block, deltas] = unfold(block, text);
      return [
        eventFrame("content_block_start", { index, content_block }),
        ...deltas.map((delta) => eventFrame("content_block_delta", { index, delta })),
        eventFrame("content_block_stop", { index }),
      ];
    }),
    closing: [eventFrame("message_delta", { delta: ending, usage: counts }), eventFrame("message_stop")],
    failure: (error) => eventFrame("error", envelope(error)),
  };
  return { json, stream };
}

function blocksFor(block: Generated): ContentBlock[] {
  switch (block.type) {
    case "reasoning":
      return [{ type: "thinking", thinking: block.text, signature: "" }];
    case "redacted":
      return [{ type: "redacted_thinking", data: "" }];
    case "refusal":
      return [];
    case "text": {
      const citations = block.citations?.map((source) => ({
        type: "web_search_result_location",
        ...source,
        cited_text: source.title,
        encrypted_index: searchSeal.seal(source.url),
      }));
      return [{ type: "text", text: block.text, citations }];
    }
    case "call": {
      const input = parseJson(block.text);
      return [
        {
          type: "tool_use",
          id: block.id ?? newId("toolu_"),
          name: block.name,
          input: isObject(input) ? input : {},
          ...{ caller: { type: "direct" } },
        },
      ];
    }
    case "search": {
      const id = newId("srvtoolu_");
      const content = block.sources.map((source) => ({
        type: "web_search_result",
        ...source,
        encrypted_content: searchSeal.seal(source.url),
        page_age: null,
      }));
      return [
        { type: "server_tool_use", id, name: "web_search", input: { query: block.query } },
        { type: "web_search_tool_result", tool_use_id: id, content },
      ];
    }
  }
}

/** A block as it starts, and the deltas that complete it. */
function unfold(block: ContentBlock, source: string): [JsonObject, JsonObject[]] {
  const deltas = (type: string, field: string, text: string) => pieces(text).map((piece) => ({ type, [field]: piece }));
  switch (block.type) {
    case "thinking":
      return [
        { ...block, thinking: "", signature: "" },
        [
          ...deltas("thinking_delta", "thinking", block.thinking),
          { type: "signature_delta", signature: block.signature },
        ],
      ];
    case "text":
      return [
        { ...block, text: "", citations: block.citations && [] },
        [
          ...list(block.citations).map((citation) => ({ type: "citations_delta", citation })),
          ...deltas("text_delta", "text", block.text),
        ],
      ];
    case "tool_use":
    case "server_tool_use": {
      const json = block.type === "tool_use" ? source : JSON.stringify(block.input);
      const fragments = deltas("input_json_delta", "partial_json", json === "{}" ? "" : json);
      return [{ ...block, input: {} }, [{ type: "input_json_delta", partial_json: "" }, ...fragments]];
    }
    default:
      return [block, []];
  }
}

function usageFor(usage: Usage) {
  const counts = {
    input_tokens: usage.input,
    cache_creation_input_tokens: usage.cacheWrite + usage.cacheWrite1h,
    cache_read_input_tokens: usage.cacheRead,
    output_tokens: usage.output,
    ...(usage.reasoning > 0 && { output_tokens_details: { thinking_tokens: usage.reasoning } }),
    ...(usage.searches > 0 && { server_tool_use: { web_search_requests: usage.searches, web_fetch_requests: 0 } }),
  };
  const cache_creation = { ephemeral_5m_input_tokens: usage.cacheWrite, ephemeral_1h_input_tokens: usage.cacheWrite1h };
  return { counts, tier: { cache_creation, service_tier: "standard" } };
}
