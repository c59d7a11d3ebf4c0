// Where each format keeps each thing. The codecs do the moving; this table only tells people what moved.
import type { Adjustments } from "../../conversation/adjustments.ts";
import { FORMATS, type Format } from "../../conversation/format.ts";
import { isObject, type JsonObject } from "../../conversation/json.ts";
import { asObject } from "../../conversation/loose.ts";
import { HISTORY_FIELDS, type Source } from "./source.ts";

/** The paths that can hold one thing in each format, the usual one first. */
type Field = Record<Format, string[]>;

const paths = (cell: string) => (cell ? cell.replace(/^\./, "generationConfig.").split(" ") : []);
const field = (chat: string, responses: string, messages: string, gemini: string): Field => ({
  chat: paths(chat),
  responses: paths(responses),
  messages: paths(messages),
  gemini: paths(gemini),
});

const SYSTEM = field("", "instructions", "system", "systemInstruction");

export const FIELDS: readonly Field[] = [
  field("messages", "input", "messages", "contents"),
  SYSTEM,
  field("max_tokens max_completion_tokens", "max_output_tokens", "max_tokens", ".maxOutputTokens"),
  field("tools web_search_options", "tools", "tools", "tools"),
  field("tool_choice", "tool_choice", "tool_choice", "toolConfig"),
  field("parallel_tool_calls", "parallel_tool_calls", "tool_choice.disable_parallel_tool_use", ""),
  field(
    "response_format",
    "text.format",
    "output_config.format output_format",
    ".responseJsonSchema generationConfig.responseSchema generationConfig.responseMimeType",
  ),
  field("reasoning_effort reasoning thinking", "reasoning", "thinking output_config.effort", ".thinkingConfig"),
  field("verbosity", "text.verbosity", "", ""),
  field("temperature", "temperature", "temperature", ".temperature"),
  field("top_p", "top_p", "top_p", ".topP"),
  field("top_k", "", "top_k", ".topK"),
  field("stop", "", "stop_sequences", ".stopSequences"),
  field("seed", "", "", ".seed"),
  field("frequency_penalty", "", "", ".frequencyPenalty"),
  field("presence_penalty", "", "", ".presencePenalty"),
  field("user safety_identifier", "safety_identifier user", "metadata.user_id", ""),
  field("service_tier", "service_tier", "", "serviceTier"),
  field("prompt_cache_key", "prompt_cache_key", "", ""),
  field("store", "store", "", ""),
  field("stream", "stream", "stream", ""),
];

const GROUPS = new Set(["generationConfig", "text", "output_config", "metadata"]);
const byPath = new Map(
  FORMATS.map((format) => [format, new Map(FIELDS.flatMap((row) => row[format].map((path) => [path, row])))]),
);

/** Reports each member of the source that has another name in the result, or no place in it. */
export function reportFields(source: Source, result: JsonObject, to: Format, adjustments: Adjustments): void {
  const { format: from, body } = source;
  const report = (path: string, value: unknown) => {
    const row = byPath.get(from)?.get(path);
    const moved = row?.[to].find((candidate) => valueAt(result, candidate) !== undefined);
    if (moved) {
      if (moved !== path) adjustments.hint(path, `now ${moved}`);
    } else if (row === SYSTEM) adjustments.hint(path, `now the first of ${HISTORY_FIELDS[to]}`);
    else if (path === "stream" && value) adjustments.hint(path, "left out: call streamGenerateContent instead");
    else if (asksForSomething(value) && !adjustments.list.some(({ field }) => field === path || field === row?.chat[0]))
      adjustments.leftOut(path);
  };
  for (const name in body) {
    const value = body[name];
    if (value === null || value === undefined || name === "model") continue;
    if (!GROUPS.has(name) || !isObject(value)) report(name, value);
    else for (const inner in value) if (value[inner] !== null) report(`${name}.${inner}`, value[inner]);
  }
  const [system] = SYSTEM[to];
  if (system && result[system] && !SYSTEM[from].some((path) => body[path]))
    adjustments.hint("the system message", `now ${system}`);
}

export function asksForSomething(value: unknown): boolean {
  return Array.isArray(value) ? value.length > 0 : value !== false && value !== null && value !== undefined;
}

function valueAt(body: JsonObject, path: string): unknown {
  const dot = path.indexOf(".");
  return dot < 0 ? body[path] : asObject(body[path.slice(0, dot)])[path.slice(dot + 1)];
}
