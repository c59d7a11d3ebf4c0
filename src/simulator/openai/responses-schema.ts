import * as z from "zod/mini";
import {
  anything,
  jsonObject,
  openVariant,
  optionalFlag,
  optionalText,
  preprocess,
  unchecked,
  variant,
} from "../shape.ts";
import { isObject } from "../values.ts";
import { commonFields, nameUpTo, schemaFormat, verbosity } from "./common.ts";
import { allEfforts } from "./models.ts";

const breakpoint = unchecked("prompt_cache_breakpoint");
const inputParts = [
  variant("input_text", { text: z.string(), ...breakpoint }),
  variant("input_image", {
    image_url: z.nullish(z.string().check(z.regex(/^(data:image\/|https?:)/))),
    file_id: optionalText,
    ...breakpoint,
    ...unchecked("detail"),
  }),
  variant("input_file", {
    file_id: optionalText,
    file_data: optionalText,
    filename: optionalText,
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
  defer_loading: optionalFlag,
  async: optionalFlag,
  ...unchecked("description allowed_callers"),
};
const callable = [
  variant("function", {
    ...toolFields,
    parameters: z.nullish(jsonObject),
    strict: optionalFlag,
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
  openVariant(
    ["file_search", "computer", "computer_use_preview", "mcp", "code_interpreter", "image_generation", "clock"],
    {},
  ),
  openVariant(["local_shell", "shell", "apply_patch", "tool_search", "programmatic_tool_calling", "video_read"], {}),
]);

const identified = {
  id: z.nullish(z.string().check(z.maxLength(64))),
  ...unchecked("status internal_chat_message_metadata_passthrough"),
};
const callId = z.string().check(z.minLength(1), z.maxLength(64));
const callFields = {
  ...identified,
  call_id: callId,
  name: nameUpTo(128),
  namespace: optionalText,
  async: optionalFlag,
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
    phase: z.nullish(z.enum(["commentary", "final_answer"])),
  }),
  variant("reasoning", {
    ...identified,
    summary: z.array(variant("summary_text", { text: z.string() })),
    content: z.nullish(z.array(jsonObject)),
    encrypted_content: optionalText,
  }),
  variant("function_call", { ...callFields, arguments: z.string(), ...unchecked("parsed_arguments") }),
  variant("custom_tool_call", { ...callFields, input: z.string() }),
  variant(["function_call_output", "custom_tool_call_output"], {
    ...identified,
    call_id: callId,
    output: z.union([z.string().check(z.maxLength(10_485_760)), z.array(z.discriminatedUnion("type", inputParts))]),
    ...unchecked("caller name namespace"),
  }),
  variant(["additional_tools", "tool_search_output", "configuration_update"], {
    ...identified,
    tools: z.nullish(z.array(tool)),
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

export const items = z.array(preprocess(withType, typedItem));

export const responsesBody = z.strictObject({
  ...commonFields,
  input: z.optional(
    preprocess((value) => (typeof value === "string" ? [{ role: "user", content: value }] : value), items),
  ),
  instructions: optionalText,
  previous_response_id: optionalText,
  tools: z.nullish(z.array(tool)),
  tool_choice: z.nullish(
    z.union([
      z.enum(["auto", "none", "required"]),
      z.looseObject({ type: z.string(), name: z.optional(z.string()), mode: z.optional(z.enum(["auto", "required"])) }),
    ]),
  ),
  text: z.nullish(
    z.strictObject({
      verbosity,
      format: z.nullish(
        z.discriminatedUnion("type", [variant(["text", "json_object"], {}), variant("json_schema", schemaFormat)]),
      ),
    }),
  ),
  reasoning: z.nullish(
    z.strictObject({
      effort: z.nullish(z.enum(allEfforts)),
      summary: z.nullish(z.enum(["auto", "concise", "detailed"])),
      ...unchecked("context experimental generate_summary mode"),
    }),
  ),
  max_output_tokens: z.nullish(z.int().check(z.gte(16))),
  include: z.nullish(z.array(z.string())),
  stream_options: z.nullish(z.strictObject(unchecked("include_obfuscation"))),
  context_management: z.nullish(
    z.array(variant("compaction", { compact_threshold: z.nullish(z.int().check(z.gte(1000))) })),
  ),
  conversation: anything,
  prompt: anything,
  ...unchecked(
    "access_programs background background_options client_metadata image max_tool_calls personality storage_routing truncation",
  ),
});

export type ResponsesBody = z.infer<typeof responsesBody>;
export type Item = z.infer<typeof typedItem>;
export type ResponsesTool = z.infer<typeof tool>;
