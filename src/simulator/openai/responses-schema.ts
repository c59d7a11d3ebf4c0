import * as z from "zod";
import { jsonObject, unchecked, variant } from "../shape.ts";
import { isObject } from "../values.ts";
import { commonFields, nameUpTo, schemaFormat, verbosity } from "./common.ts";
import { allEfforts } from "./models.ts";

const breakpoint = unchecked("prompt_cache_breakpoint");
const fileId = z.string().nullish();
const inputParts = [
  variant("input_text", { text: z.string(), ...breakpoint }),
  variant("input_image", {
    image_url: z
      .string()
      .regex(/^(data:image\/|https?:)/)
      .nullish(),
    file_id: fileId,
    ...breakpoint,
    ...unchecked("detail"),
  }),
  variant("input_file", {
    file_id: fileId,
    file_data: z.string().nullish(),
    filename: z.string().nullish(),
    ...breakpoint,
    ...unchecked("detail file_url"),
  }),
] as const;
const part = z.discriminatedUnion("type", [
  ...inputParts,
  variant("output_text", { text: z.string(), ...unchecked("annotations logprobs parsed") }),
  variant("refusal", { refusal: z.string() }),
]);

const toolFields = {
  name: nameUpTo(128),
  defer_loading: z.boolean().nullish(),
  async: z.boolean().nullish(),
  ...unchecked("description allowed_callers"),
};
const callable = [
  variant("function", {
    ...toolFields,
    parameters: jsonObject.nullish(),
    strict: z.boolean().nullish(),
    ...unchecked("output_schema"),
  }),
  variant("custom", { ...toolFields, ...unchecked("format") }),
] as const;
const tool = z.discriminatedUnion("type", [
  ...callable,
  variant("namespace", {
    name: nameUpTo(128),
    description: z.string(),
    tools: z.array(z.discriminatedUnion("type", callable)),
  }),
  variant(
    ["web_search", "web_search_2025_08_26", "web_search_preview", "web_search_preview_2025_03_11"],
    unchecked("external_web_access filters image_settings search_content_types search_context_size user_location"),
  ),
  variant(
    ["file_search", "computer", "computer_use_preview", "mcp", "code_interpreter", "image_generation", "clock"],
    {},
  ).loose(),
  variant(
    ["local_shell", "shell", "apply_patch", "tool_search", "programmatic_tool_calling", "video_read"],
    {},
  ).loose(),
]);

const identified = {
  id: z.string().max(64).nullish(),
  ...unchecked("status internal_chat_message_metadata_passthrough"),
};
const callId = z.string().min(1).max(64);
const callFields = {
  ...identified,
  call_id: callId,
  name: nameUpTo(128),
  namespace: z.string().nullish(),
  async: z.boolean().nullish(),
  ...unchecked("caller"),
};
const hostedItems =
  `file_search_call computer_call computer_call_output web_search_call tool_search_call image_generation_call
  code_interpreter_call local_shell_call local_shell_call_output shell_call shell_call_output apply_patch_call
  apply_patch_call_output mcp_list_tools mcp_approval_request mcp_approval_response mcp_call program program_output
  clock_call clock_call_output reasoning_deadline current_time_reminder agent_message`.split(/\s+/);

const typedItem = z.discriminatedUnion("type", [
  variant("message", {
    ...identified,
    role: z.enum(["user", "assistant", "system", "developer"]),
    content: z.union([z.string(), z.array(part)]),
    phase: z.enum(["commentary", "final_answer"]).nullish(),
  }),
  variant("reasoning", {
    ...identified,
    summary: z.array(variant("summary_text", { text: z.string() })),
    content: z.array(jsonObject).nullish(),
    encrypted_content: z.string().nullish(),
  }),
  variant("function_call", { ...callFields, arguments: z.string(), ...unchecked("parsed_arguments") }),
  variant("custom_tool_call", { ...callFields, input: z.string() }),
  variant(["function_call_output", "custom_tool_call_output"], {
    ...identified,
    call_id: callId,
    output: z.union([z.string().max(10_485_760), z.array(z.discriminatedUnion("type", inputParts))]),
    ...unchecked("caller name namespace"),
  }),
  variant(["additional_tools", "tool_search_output", "configuration_update"], {
    ...identified,
    tools: z.array(tool).nullish(),
    ...unchecked("role call_id execution reasoning text"),
  }),
  variant("compaction", { ...identified, encrypted_content: z.string(), ...unchecked("created_by") }),
  variant("compaction_trigger", identified),
  variant("item_reference", { id: z.string() }),
  variant("hosted", { ...identified, item: jsonObject }),
]);

/** Supplies the `type` that messages and references may omit, and wraps the items that are not looked into. */
function withType(value: unknown): unknown {
  if (!isObject(value)) return value;
  if (hostedItems.includes(String(value.type))) return { type: "hosted", id: value.id, item: value };
  if (value.type !== undefined && value.type !== null) return value;
  return Object.assign({}, value, { type: "role" in value || "content" in value ? "message" : "item_reference" });
}

export const items = z.array(z.preprocess(withType, typedItem));

export const responsesBody = z.strictObject({
  ...commonFields,
  input: z
    .preprocess((value) => (typeof value === "string" ? [{ role: "user", content: value }] : value), items)
    .optional(),
  instructions: z.string().nullish(),
  previous_response_id: z.string().nullish(),
  tools: z.array(tool).nullish(),
  tool_choice: z
    .union([
      z.enum(["auto", "none", "required"]),
      z.looseObject({ type: z.string(), name: z.string().optional(), mode: z.enum(["auto", "required"]).optional() }),
    ])
    .nullish(),
  text: z
    .strictObject({
      verbosity,
      format: z
        .discriminatedUnion("type", [variant(["text", "json_object"], {}), variant("json_schema", schemaFormat)])
        .nullish(),
    })
    .nullish(),
  reasoning: z
    .strictObject({
      effort: z.enum(allEfforts).nullish(),
      summary: z.enum(["auto", "concise", "detailed"]).nullish(),
      ...unchecked("context experimental generate_summary mode"),
    })
    .nullish(),
  max_output_tokens: z.int().min(16).nullish(),
  include: z.array(z.string()).nullish(),
  stream_options: z.strictObject(unchecked("include_obfuscation")).nullish(),
  context_management: z.array(variant("compaction", { compact_threshold: z.int().min(1000).nullish() })).nullish(),
  conversation: z.unknown().optional(),
  prompt: z.unknown().optional(),
  ...unchecked(
    "access_programs background background_options client_metadata image max_tool_calls personality storage_routing truncation",
  ),
});

export type ResponsesBody = z.infer<typeof responsesBody>;
export type Item = z.infer<typeof typedItem>;
export type ResponsesTool = z.infer<typeof tool>;
