import type { ChatCompletionChunk } from "openai/resources/chat/completions";
import { append, type Block, type ClientFormat, joined, unless } from "./format.ts";

type Delta = ChatCompletionChunk.Choice.Delta & {
  reasoning_content?: string;
  reasoning_details?: { signature?: string };
};

export const chat: ClientFormat = {
  path: () => "v1/chat/completions",
  body: ({ model, system, tools, effort, temperature, maxTokens }, history) => ({
    model,
    stream: true,
    reasoning_effort: effort,
    temperature,
    max_completion_tokens: maxTokens,
    tools: tools?.map((tool) => ({ type: "function", function: tool })),
    messages: system ? [{ role: "system", content: system }, ...history] : history,
  }),
  question: (text) => ({ role: "user", content: text }),
  results: (answers) => answers.map(({ call, text }) => ({ role: "tool", tool_call_id: call.id, content: text })),
  reader(blocks) {
    const calls: Block[] = [];
    let details: Delta["reasoning_details"];
    let reason: string | undefined;
    return {
      read(data) {
        const [choice] = (JSON.parse(data) as ChatCompletionChunk).choices;
        const delta: Delta = choice?.delta ?? {};
        append(blocks, "reasoning", delta.reasoning_content);
        append(blocks, "text", delta.content ?? delta.refusal);
        for (const { index, id, function: piece } of delta.tool_calls ?? []) {
          const call = calls[index] ?? { kind: "call", id, name: piece?.name, text: "" };
          if (!calls[index]) blocks.push(call);
          calls[index] = call;
          call.text += piece?.arguments ?? "";
        }
        if (delta.reasoning_details?.signature) details = delta.reasoning_details;
        reason = choice?.finish_reason || reason;
      },
      items() {
        const toolCalls = calls.map(({ id, name, text }) => ({
          id,
          type: "function",
          function: { name, arguments: text },
        }));
        const message = {
          role: "assistant",
          reasoning_content: joined(blocks, "reasoning") || undefined,
          reasoning_details: details,
          content: joined(blocks, "text") || null,
          tool_calls: toolCalls.length > 0 ? toolCalls : undefined,
        };
        return reason ? [message] : undefined;
      },
      ending: () => unless(["stop", "tool_calls"], reason),
    };
  },
};
