import type { GenerateContentResponse, Part } from "@google/genai";
import { append, type ClientFormat, unless } from "./format.ts";

export const gemini: ClientFormat = {
  path: (model) => `v1beta/models/${model.split("/").map(encodeURIComponent).join("/")}:streamGenerateContent?alt=sse`,
  body: ({ system, tools, effort, temperature, maxTokens }, history) => ({
    generationConfig: {
      thinkingConfig: effort && { thinkingLevel: effort.toUpperCase(), includeThoughts: true },
      temperature,
      maxOutputTokens: maxTokens,
    },
    systemInstruction: system && { parts: [{ text: system }] },
    tools: tools && [
      { functionDeclarations: tools.map(({ parameters, ...tool }) => ({ ...tool, parametersJsonSchema: parameters })) },
    ],
    contents: history,
  }),
  question: (text) => ({ role: "user", parts: [{ text }] }),
  results: (answers) => [
    {
      role: "user",
      parts: answers.map(({ call: { id, name }, text }) => ({
        functionResponse: { id, name, response: { output: text } },
      })),
    },
  ],
  reader(blocks) {
    const parts: Part[] = [];
    let reason: string | undefined;
    return {
      read(data) {
        const { candidates, promptFeedback }: GenerateContentResponse = JSON.parse(data);
        if (promptFeedback?.blockReason) throw new Error(`The prompt was blocked: ${promptFeedback.blockReason}.`);
        for (const part of candidates?.[0]?.content?.parts ?? []) {
          const call = part.functionCall;
          parts.push(part);
          if (call) blocks.push({ kind: "call", id: call.id, name: call.name, text: JSON.stringify(call.args ?? {}) });
          else append(blocks, part.thought ? "reasoning" : "text", part.text);
        }
        reason = candidates?.[0]?.finishReason || reason;
      },
      items: () => (reason ? [{ role: "model", parts }] : undefined),
      ending: () => unless(["STOP"], reason),
    };
  },
};
