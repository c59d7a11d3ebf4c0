import * as z from "zod/mini";
import { type JsonObject, unlessEmpty } from "../../conversation/json.ts";
import type { ClientRequest } from "../../conversation/request.ts";
import { textPart } from "../../conversation/turns.ts";
import { effort, readEffort, readOutput, readSharedFields, sharedFields } from "../openai/fields.ts";
import {
  anyObject,
  anything,
  check,
  objects,
  optionalFlag,
  optionalText,
  Reading,
  textOrObjects,
  texts,
  tokenLimit,
  typeOf,
} from "../reading.ts";
import { InputItems } from "./read-items.ts";
import { readToolChoice, Toolbox, toolChoice } from "./read-tools.ts";

const requestSchema = z.object({
  ...sharedFields,
  input: textOrObjects,
  instructions: optionalText,
  tools: z.nullish(objects),
  tool_choice: z.nullish(toolChoice),
  max_output_tokens: z.nullish(tokenLimit),
  max_tool_calls: z.nullish(z.int().check(z.gte(1))),
  reasoning: z.nullish(
    z.object({
      effort,
      summary: optionalText,
      generate_summary: optionalText,
      context: optionalText,
      mode: optionalText,
    }),
  ),
  text: z.nullish(z.object({ format: z.nullish(anyObject), verbosity: optionalText })),
  include: z.nullish(texts),
  truncation: optionalText,
  metadata: z.nullish(anyObject),
  store: optionalFlag,
  background: optionalFlag,
  stream_options: z.nullish(anyObject),
  previous_response_id: optionalText,
  conversation: anything,
  prompt: anything,
});

type Fields = z.infer<typeof requestSchema>;

export function readRequest(body: JsonObject): ClientRequest {
  const fields = check(requestSchema, body, "");
  const reading = new Reading();
  reading.leaveOutOthers(body, requestSchema.shape);
  noteUntranslatable(fields, reading);

  const toolbox = new Toolbox(reading);
  toolbox.add(fields.tools ?? [], "tools");
  const input = new InputItems(reading, toolbox);
  if (fields.instructions) input.turns.push({ role: "system", parts: [textPart(fields.instructions)] });
  if (typeof fields.input === "string") input.turns.push({ role: "user", parts: [textPart(fields.input)] });
  else for (const [index, item] of fields.input.entries()) input.read(item, `input[${index}]`);

  const { reasoning, text } = fields;
  const level = input.effort ? check(effort, input.effort, "input.reasoning.effort") : reasoning?.effort;
  const show = reasoning?.summary || reasoning?.generate_summary ? true : undefined;
  const settings = readSharedFields(fields, reading);
  settings.maxOutputTokens = fields.max_output_tokens ?? undefined;
  settings.verbosity = text?.verbosity ?? undefined;
  settings.reasoning = unlessEmpty({ ...readEffort(level, "reasoning.effort", reading), show });
  settings.toolChoice = readToolChoice(fields.tool_choice, reading);
  settings.output = text?.format
    ? readOutput(typeOf(text.format, "text.format"), text.format, "text.format", reading)
    : undefined;

  return reading.finish("responses", body, {
    model: fields.model,
    stream: fields.stream ?? false,
    turns: input.turns,
    tools: toolbox.tools,
    webSearch: toolbox.webSearch && { ...toolbox.webSearch, maxUses: fields.max_tool_calls ?? undefined },
    settings,
  });
}

function noteUntranslatable(fields: Fields, reading: Reading): void {
  for (const field of ["previous_response_id", "conversation"] as const) {
    if (fields[field]) reading.obstacle(field, "names a history that is stored elsewhere. Put that history in input.");
  }
  if (fields.prompt) reading.nativeOnly("prompt", "a saved prompt");
  if (fields.include?.includes("message.output_text.logprobs")) {
    reading.nativeOnly("include", "asking for log probabilities");
  }
  if (fields.truncation === "auto") reading.adjustments.leftOut("truncation");
  if (fields.reasoning?.context === "current_turn") reading.adjustments.leftOut("reasoning.context");
  if ((fields.reasoning?.mode ?? "standard") !== "standard") reading.adjustments.leftOut("reasoning.mode");
}
