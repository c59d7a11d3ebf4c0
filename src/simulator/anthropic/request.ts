import * as z from "zod/mini";
import { type Call, header } from "../call.ts";
import { type Flaw, parseShape } from "../refusal.ts";
import { jsonObject, openVariant, optionalText, preprocess, unchecked, variant } from "../shape.ts";
import { type Model, modelFor } from "./models.ts";

const marker = variant("ephemeral", { ttl: z.optional(z.enum(["5m", "1h"])), ...unchecked("scope") });
const cacheable = { cache_control: z.nullish(marker) };
const toolId = z.string().check(z.regex(/^[a-zA-Z0-9_-]+$/));

const remote = [variant("url", { url: z.string() }), variant("file", { file_id: z.string() })] as const;
const imageTypes = z.enum(["image/jpeg", "image/png", "image/gif", "image/webp"]);
const text = variant("text", { text: z.string(), citations: z.nullish(z.array(jsonObject)), ...cacheable });
const image = variant("image", {
  source: z.discriminatedUnion("type", [variant("base64", { media_type: imageTypes, data: z.string() }), ...remote]),
  ...cacheable,
  ...unchecked("transformations"),
});
const document = variant("document", {
  source: z.discriminatedUnion("type", [
    variant("base64", { media_type: z.literal("application/pdf"), data: z.string() }),
    variant("text", { media_type: z.literal("text/plain"), data: z.string() }),
    variant("content", unchecked("content")),
    ...remote,
  ]),
  citations: z.nullish(z.strictObject({ enabled: z.optional(z.boolean()) })),
  ...cacheable,
  ...unchecked("context title"),
});
const opaque = <const Type extends string>(...types: Type[]) => openVariant(types, cacheable);
const resultBlock = z.discriminatedUnion("type", [
  text,
  image,
  document,
  opaque("search_result", "tool_reference", "browser_state"),
]);

const block = z.discriminatedUnion("type", [
  text,
  image,
  document,
  variant("thinking", { thinking: z.string(), signature: z.string(), cache_control: z.optional(z.null()) }),
  variant("redacted_thinking", { data: z.string(), cache_control: z.optional(z.null()) }),
  variant("tool_use", {
    id: toolId,
    name: z.string().check(z.minLength(1)),
    input: jsonObject,
    ...cacheable,
    ...unchecked("caller toolset_name"),
  }),
  variant("tool_result", {
    tool_use_id: toolId,
    content: z.optional(z.union([z.string(), z.array(resultBlock)])),
    is_error: z.optional(z.boolean()),
    status: optionalText,
    ...cacheable,
    ...unchecked("toolset_name"),
  }),
  variant("server_tool_use", {
    id: z.string().check(z.regex(/^srvtoolu_[a-zA-Z0-9_]+$/)),
    name: z.string(),
    input: jsonObject,
    ...cacheable,
    ...unchecked("caller"),
  }),
  variant("web_search_tool_result", {
    tool_use_id: z.string(),
    content: z.union([z.array(jsonObject), jsonObject]),
    ...cacheable,
    ...unchecked("caller"),
  }),
  opaque("web_fetch_tool_result", "advisor_tool_result", "tool_search_tool_result", "mcp_tool_result"),
  opaque("code_execution_tool_result", "bash_code_execution_tool_result", "text_editor_code_execution_tool_result"),
  opaque("search_result", "container_upload", "compaction", "fallback", "mcp_tool_use", "mcp_tool_listing"),
  opaque("tool_addition", "tool_removal"),
]);

/** A string stands for one text block. */
const blocksOf = <T extends z.ZodMiniType>(item: T) =>
  preprocess(
    (value) => (typeof value === "string" ? (value ? [{ type: "text", text: value }] : []) : value),
    z.array(item),
  );

const toolFields = { ...cacheable, defer_loading: z.optional(z.boolean()), strict: z.optional(z.boolean()) };
const customTool = z.strictObject({
  type: z.nullish(z.literal("custom")),
  name: z.string().check(z.regex(/^[a-zA-Z0-9_-]{1,128}$/)),
  description: z.optional(z.string()),
  input_schema: z.looseObject({ type: z.literal("object") }),
  input_examples: z.optional(z.array(jsonObject)),
  ...toolFields,
  ...unchecked("allowed_callers eager_input_streaming"),
});
const hostedTool = z.looseObject({
  type: z.string().check(z.regex(/_\d{8}$|^tool_search_tool_|toolset/)),
  name: z.optional(z.string()),
  ...toolFields,
});

const serial = { disable_parallel_tool_use: z.optional(z.boolean()) };
const shown = {
  display: z.nullish(z.enum(["summarized", "omitted", "updates", "titles"])),
  block_binding: z.nullish(z.strictObject({ prefix_mismatch_behavior: z.nullish(z.enum(["error", "drop_block"])) })),
};
const outputFormat = z.nullish(variant("json_schema", { schema: jsonObject }));

const countable = z.strictObject({
  model: z.string().check(z.minLength(1)),
  messages: z
    .array(
      z.strictObject({
        role: z.enum(["user", "assistant", "system"]),
        content: blocksOf(block),
        ...unchecked("clear_at output_config"),
      }),
    )
    .check(z.maxLength(100_000)),
  system: z._default(blocksOf(text), []),
  tools: z._default(z.array(z.union([customTool, hostedTool])), []),
  tool_choice: z.optional(
    z.discriminatedUnion("type", [
      variant(["auto", "any"], serial),
      variant("tool", { name: z.string(), ...serial }),
      variant("none", {}),
    ]),
  ),
  thinking: z.optional(
    z.discriminatedUnion("type", [
      variant("enabled", { budget_tokens: z.int().check(z.gte(1024)), ...shown }),
      variant("adaptive", shown),
      variant(["disabled", "between_tools"], {}),
    ]),
  ),
  output_config: z.optional(
    z.strictObject({
      effort: z.nullish(z.enum(["low", "medium", "high", "xhigh", "max"])),
      format: outputFormat,
      ...unchecked("task_budget"),
    }),
  ),
  output_format: outputFormat,
  ...cacheable,
  ...unchecked("speed context_management mcp_servers compaction"),
});
const creatable = z.extend(countable, {
  max_tokens: z.int().check(z.gte(0)),
  stream: z.optional(z.boolean()),
  stop_sequences: z.optional(z.array(z.string())),
  temperature: z.optional(z.number().check(z.gte(0), z.lte(1))),
  top_p: z.optional(z.number().check(z.gte(0), z.lte(1))),
  top_k: z.optional(z.int().check(z.gte(0))),
  metadata: z.optional(z.strictObject({ user_id: z.nullish(z.string().check(z.maxLength(512))) })),
  service_tier: z.optional(z.enum(["auto", "standard_only"])),
  ...unchecked(`container diagnostics inference_geo billing_policy fallback_credit_token fallbacks resumption
    server_timeout_minutes thread`),
});

export type Body = z.infer<typeof countable> & Partial<z.infer<typeof creatable>>;
export type ContentBlock = z.infer<typeof block>;
type Message = Body["messages"][number];
export type CustomTool = z.infer<typeof customTool>;

interface PlacedBlock {
  block: ContentBlock;
  role: Message["role"];
  path: string;
}

/** Consecutive messages of one role, which the API reads as one. */
export interface Run {
  role: Message["role"];
  path: string;
  blocks: ContentBlock[];
}

export interface Request {
  call: Call;
  body: Body;
  model: Model;
  betas: string[];
  /** For a body that is judged without its headers. */
  hasEveryBeta?: boolean;
  blocks: PlacedBlock[];
  runs: Run[];
  customTools: CustomTool[];
  outputSchema?: Record<string, unknown>;
  /** The thinking mode in force. */
  mode: string;
  forcesTool: boolean;
}

export function readRequest(call: Call, purpose: "create" | "count"): Request {
  const body: Body = parseShape(purpose === "create" ? creatable : countable, call.record.body, wording);
  const model = modelFor(body.model);
  const runs: Run[] = [];
  const blocks: PlacedBlock[] = [];
  body.messages.forEach(({ role, content }, index) => {
    const path = `messages.${index}`;
    if (runs.at(-1)?.role !== role) runs.push({ role, path, blocks: [] });
    content.forEach((block, at) => {
      runs.at(-1)?.blocks.push(block);
      blocks.push({ block, role, path: `${path}.content.${at}` });
    });
  });
  return {
    call,
    body,
    model,
    runs,
    betas: header(call, "anthropic-beta")?.match(/[^,\s]+/g) ?? [],
    blocks,
    customTools: body.tools.filter(isCustom),
    outputSchema: (body.output_config?.format ?? body.output_format)?.schema,
    mode: body.thinking?.type ?? (model.thinksByDefault ? "adaptive" : "disabled"),
    forcesTool: body.tool_choice?.type === "any" || body.tool_choice?.type === "tool",
  };
}

export function isCustom(tool: Body["tools"][number]): tool is CustomTool {
  return (tool.type ?? "custom") === "custom";
}

/** The blocks inside a tool result. Other blocks have none. */
export function blocksIn(segment: ContentBlock | Body["tools"][number]): z.infer<typeof resultBlock>[] {
  return segment.type === "tool_result" && Array.isArray(segment.content) ? segment.content : [];
}

export function hasBeta({ betas, hasEveryBeta }: Request, name: string): boolean {
  return hasEveryBeta || betas.some((beta) => beta.startsWith(name));
}

function wording({ issue, path, value }: Flaw): string {
  const say = (problem: string) => `${path.join(".") || "body"}: ${problem}`;
  if (value === undefined) return say("Field required");
  switch (issue.code) {
    case "unrecognized_keys":
      return say("Extra inputs are not permitted");
    case "invalid_type":
      return say(
        `Input should be a valid ${{ record: "dictionary", object: "dictionary", array: "list" }[String(issue.expected)] ?? issue.expected}`,
      );
    case "invalid_value":
      return say(`Input should be ${issue.values.map((option) => `'${String(option)}'`).join(" or ")}`);
    case "invalid_format":
      return say(`String should match pattern '${issue.pattern?.slice(1, -1)}'`);
    case "too_small":
      return say(
        issue.origin === "string"
          ? "String should have at least 1 character"
          : `Input should be greater than or equal to ${issue.minimum}`,
      );
    case "too_big":
      return say(
        issue.origin === "number"
          ? `Input should be less than or equal to ${issue.maximum}`
          : `Value should have at most ${issue.maximum} items`,
      );
    default:
      return say("Input tag does not match any of the expected tags");
  }
}
