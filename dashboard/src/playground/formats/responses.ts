import type { ResponseStreamEvent } from "openai/resources/responses/responses";
import { append, type ClientFormat } from "./format.ts";

export const responses: ClientFormat = {
  path: () => "v1/responses",
  body: ({ model, system, tools, effort, temperature, maxTokens }, history) => ({
    model,
    stream: true,
    store: false,
    include: ["reasoning.encrypted_content"],
    reasoning: effort && { effort, summary: "auto" },
    temperature,
    max_output_tokens: maxTokens,
    instructions: system,
    tools: tools?.map((tool) => ({ type: "function", ...tool, strict: false })),
    input: history,
  }),
  question: (text) => ({ role: "user", content: text }),
  results: (answers) =>
    answers.map(({ call, text }) => ({ type: "function_call_output", call_id: call.id, output: text })),
  reader(blocks) {
    let output: object[] | undefined;
    let ending: string | undefined;
    return {
      read(data) {
        const event: ResponseStreamEvent = JSON.parse(data);
        switch (event.type) {
          case "response.output_text.delta":
          case "response.refusal.delta":
            return append(blocks, "text", event.delta);
          case "response.reasoning_summary_text.delta":
          case "response.reasoning_text.delta":
            return append(blocks, "reasoning", event.delta);
          case "response.function_call_arguments.delta":
            return append(blocks, "call", event.delta);
          case "response.output_item.added":
            if (event.item.type === "function_call")
              blocks.push({ kind: "call", id: event.item.call_id, name: event.item.name, text: "" });
            return;
          case "response.completed":
            output = event.response.output;
            return;
          case "response.incomplete":
            ending = event.response.incomplete_details?.reason ?? "incomplete";
            output = event.response.output;
            return;
          case "response.failed":
            throw new Error(event.response.error?.message);
          case "error":
            throw new Error(event.message);
        }
      },
      items: () => output,
      ending: () => ending,
    };
  },
};
