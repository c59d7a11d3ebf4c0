import { type Call, World } from "../call.ts";
import { type Prompt, type Tool, type Turn, turn } from "../plan.ts";
import { parseShape, Refusal } from "../refusal.ts";
import { sealer } from "../signatures.ts";
import { type JsonObject, list, ofType, textOf } from "../values.ts";
import type { DeclaredSchema, Settings } from "./common.ts";
import { wording } from "./errors.ts";
import { modelFor } from "./models.ts";
import { type Item, type ResponsesBody, type ResponsesTool, responsesBody } from "./responses-schema.ts";

export const storedResponses = World.shelf<{ response: JsonObject; history: Item[] }>();
export const storedItems = World.shelf<Item>(100_000);
/** Seals the id of the item, and for a compaction its summary. */
export const contentSeal = sealer<{ id: string; summary?: string }>("openai encrypted content");

export interface ResponsesRequest extends Settings {
  call: Call;
  body: ResponsesBody;
  /** The request's own items, with references resolved. */
  input: Item[];
  /** The same, after those of earlier responses. */
  history: Item[];
  tools: ResponsesTool[];
}

export function itemNotFound(id: string) {
  return {
    status: 404,
    param: "input",
    message: `Item with id '${id}' not found. Items are not persisted when \`store\` is set to false. Try again with \`store\` set to true, or remove this item from your input.`,
  };
}

export function readResponsesRequest(call: Call): ResponsesRequest {
  const body = parseShape(responsesBody, call.record.body, wording);
  const model = modelFor(body.model);
  const input = list(body.input).map((item) => resolve(call, item));
  const history = [...inherited(call, body), ...input];
  const added = ofType(history, "additional_tools", "tool_search_output", "configuration_update").flatMap(({ tools }) =>
    list(tools),
  );
  const tools = [...list(body.tools), ...added];
  const format = body.text?.format;
  const effort = body.reasoning?.effort;

  const schemas = tools.flatMap((tool, at) =>
    ofType(tool.type === "namespace" ? tool.tools : [tool], "function").map(
      ({ name, parameters, strict }): DeclaredSchema => ({
        schema: parameters,
        strict,
        owner: `function '${name}'`,
        param: `tools[${at}].parameters`,
      }),
    ),
  );
  if (format?.type === "json_schema")
    schemas.push({ ...format, owner: `response_format '${format.name}'`, param: "text.format.schema" });
  const turns = history.flatMap(turnsOf);
  const start = turns.findIndex(({ role }) => role !== "system");
  const system = turns.splice(0, start < 0 ? turns.length : start);
  const prompt: Prompt = {
    format: "responses",
    model: body.model,
    system: [...list(body.instructions), ...system.map(({ text }) => text)].join("\n"),
    turns,
    tools: [...callable(list(body.tools), false), ...callable(added, true)],
    toolChoice: choiceOf(body.tool_choice ?? "auto"),
    parallelCalls: body.parallel_tool_calls !== false,
    webSearch: tools.some(({ type }) => type.startsWith("web_search")),
    outputSchema: format?.type === "json_schema" ? format.schema : format?.type === "json_object" ? {} : undefined,
    reasons: (effort ?? model.defaultEffort) !== "none",
    maxTokens: body.max_output_tokens ?? undefined,
  };
  return {
    call,
    body,
    model,
    input,
    history,
    tools,
    prompt,
    schemas,
    effort,
    effortParam: "reasoning.effort",
    verbosity: body.text?.verbosity,
    jsonMode: format?.type === "json_object",
  };
}

function inherited(call: Call, { previous_response_id: id }: ResponsesBody): Item[] {
  if (!id) return [];
  const previous = storedResponses(call).get(id);
  if (previous || call.world.options.trusting) return previous?.history ?? [];
  throw new Refusal("the previous response is stored", {
    message: `Previous response with id '${id}' not found.`,
    param: "previous_response_id",
    code: "previous_response_not_found",
  });
}

function resolve(call: Call, item: Item): Item {
  if (item.type !== "item_reference") return item;
  const stored = storedItems(call).get(item.id);
  if (stored || call.world.options.trusting) return stored ?? item;
  throw new Refusal("a referenced item is stored", itemNotFound(item.id));
}

function callable(tools: ResponsesTool[], loaded: boolean, namespace?: string): Tool[] {
  return tools.flatMap((tool): Tool[] => {
    if (tool.type === "namespace") return callable(tool.tools, loaded, tool.name);
    if (tool.type === "tool_search" && tool.execution === "client")
      return [{ name: tool.type, schema: tool.parameters }];
    if ((tool.type !== "function" && tool.type !== "custom") || (tool.defer_loading && !loaded)) return [];
    return [
      { name: tool.name, namespace, ...(tool.type === "custom" ? { custom: true } : { schema: tool.parameters }) },
    ];
  });
}

function turnsOf(item: Item): Turn[] {
  switch (item.type) {
    case "message":
      return [turn(item.role === "developer" ? "system" : item.role, { text: textOf(item.content) })];
    case "function_call":
    case "custom_tool_call":
      return [turn("assistant", { calls: [{ id: item.call_id, name: item.name }] })];
    case "function_call_output":
    case "custom_tool_call_output":
      return [turn("user", { results: [{ id: item.call_id, text: textOf(item.output) }] })];
    case "compaction":
      return [turn("system", { text: contentSeal.open(item.encrypted_content)?.summary ?? "" })];
    default:
      return [];
  }
}

function choiceOf(choice: NonNullable<ResponsesBody["tool_choice"]>): Prompt["toolChoice"] {
  if (typeof choice === "string") return choice;
  return choice.name ? { name: choice.name } : (choice.mode ?? "auto");
}
