import type { ContentBlock, RawContentBlockDelta, RawMessageStreamEvent } from "@anthropic-ai/sdk/resources/messages";
import { append, type Block, type ClientFormat, unless } from "./format.ts";

/** This format requires a limit. */
const USUAL_MAX_TOKENS = 8192;

export const messages: ClientFormat = {
  path: () => "v1/messages",
  body: ({ model, system, tools, effort, temperature, maxTokens = USUAL_MAX_TOKENS }, history) => ({
    model,
    stream: true,
    max_tokens: maxTokens,
    thinking: effort && { type: "adaptive", display: "summarized" },
    output_config: effort && { effort },
    temperature,
    system,
    tools: tools?.map(({ parameters = { type: "object" }, ...tool }) => ({ ...tool, input_schema: parameters })),
    messages: history,
  }),
  question: (text) => ({ role: "user", content: text }),
  results: (answers) => [
    {
      role: "user",
      content: answers.map(({ call, text }) => ({ type: "tool_result", tool_use_id: call.id, content: text })),
    },
  ],
  reader(blocks) {
    const content: ContentBlock[] = [];
    let isFinished = false;
    let reason: string | null = null;
    return {
      read(data) {
        const event: RawMessageStreamEvent = JSON.parse(data);
        const open = content.at(-1);
        if (event.type === "content_block_start") {
          const block = event.content_block;
          content.push(block);
          if (block.type === "tool_use") blocks.push({ kind: "call", id: block.id, name: block.name, text: "" });
        }
        if (event.type === "content_block_delta" && open) extend(open, event.delta, blocks);
        if (event.type === "content_block_stop" && open?.type === "tool_use") open.input = inputOf(blocks.at(-1)?.text);
        if (event.type === "message_delta") reason = event.delta.stop_reason;
        isFinished ||= event.type === "message_stop";
      },
      items: () => (isFinished ? [{ role: "assistant", content }] : undefined),
      ending: () => unless(["end_turn", "stop_sequence", "tool_use"], reason),
    };
  },
};

/** The output limit can cut a call short, and the event that says so comes later. */
function inputOf(text = ""): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return {};
  }
}

function extend(open: ContentBlock, delta: RawContentBlockDelta, blocks: Block[]): void {
  if (delta.type === "text_delta" && open.type === "text") {
    open.text += delta.text;
    append(blocks, "text", delta.text);
  } else if (delta.type === "thinking_delta" && open.type === "thinking") {
    open.thinking += delta.thinking;
    append(blocks, "reasoning", delta.thinking);
  } else if (delta.type === "signature_delta" && open.type === "thinking") open.signature = delta.signature;
  else if (delta.type === "input_json_delta" && open.type === "tool_use") append(blocks, "call", delta.partial_json);
}
