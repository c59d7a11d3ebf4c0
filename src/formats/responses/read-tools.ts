import * as z from "zod/mini";
import type { JsonObject } from "../../conversation/json.ts";
import { asObject, asText } from "../../conversation/loose.ts";
import { mapSome } from "../../conversation/map-some.ts";
import { type Tool, type ToolChoice, type ToolName, toolKey, type WebSearch } from "../../conversation/request.ts";
import { location, readLocation } from "../openai/fields.ts";
import {
  anyObject,
  anyText,
  cacheControl,
  check,
  objects,
  optionalFlag,
  optionalText,
  type Reading,
  readCacheControl,
  someText,
  texts,
  typeOf,
} from "../reading.ts";
import { builtInBy } from "./built-in-tools.ts";

const declaration = {
  name: someText,
  description: optionalText,
  defer_loading: optionalFlag,
  cache_control: cacheControl,
};
const functionTool = z.object({ ...declaration, parameters: z.nullish(anyObject), strict: optionalFlag });
const customTool = z.object({
  ...declaration,
  format: z.nullish(z.object({ syntax: z.optional(anyText), definition: z.optional(anyText) })),
});
const namespaceTool = z.object({ ...declaration, tools: objects });
const webSearchTool = z.object({
  external_web_access: optionalFlag,
  search_context_size: optionalText,
  filters: z.nullish(z.object({ allowed_domains: z.nullish(texts), blocked_domains: z.nullish(texts) })),
  user_location: z.nullish(location),
});

/** The tools of a request. Input items can declare them too. */
export class Toolbox {
  webSearch?: WebSearch;
  private readonly reading: Reading;
  private readonly byKey = new Map<string, Tool>();
  private loadsAll = false;

  constructor(reading: Reading) {
    this.reading = reading;
  }

  get tools(): Tool[] {
    const tools = [...this.byKey.values()];
    return this.loadsAll ? tools.map((tool) => ({ ...tool, deferred: undefined })) : tools;
  }

  /** Adds tools whose names are new, and returns all that the list names. */
  add(declared: JsonObject[], path: string): Tool[] {
    const tools = declared.flatMap((tool, index) => this.read(tool, `${path}[${index}]`) ?? []);
    for (const tool of tools) if (!this.byKey.has(toolKey(tool))) this.byKey.set(toolKey(tool), tool);
    return tools;
  }

  private read(tool: JsonObject, path: string, namespace?: string): Tool | Tool[] | undefined {
    const type = typeOf(tool, path);
    if (type === "function") {
      const fields = check(functionTool, tool, path);
      const { parameters, strict } = fields;
      return {
        type,
        ...readDeclaration(fields, namespace),
        parameters: parameters ?? undefined,
        strict: strict ?? undefined,
      };
    }
    if (type === "custom") {
      const fields = check(customTool, tool, path);
      const { syntax, definition } = fields.format ?? {};
      return {
        type: "freeform",
        ...readDeclaration(fields, namespace),
        grammar: syntax && definition ? { syntax, definition } : undefined,
      };
    }
    if (type === "namespace") return this.readNamespace(tool, path);
    if (type.startsWith("web_search")) return this.readWebSearch(tool, path);
    return this.readBuiltIn(type, tool, path);
  }

  private readNamespace(tool: JsonObject, path: string): Tool[] {
    const { name, description, tools } = check(namespaceTool, tool, path);
    const members = tools.flatMap((member, index) => this.read(member, `${path}.tools[${index}]`, name) ?? []);
    // The namespace itself has no place in other formats, so its first tool tells what it is for.
    if (members[0] && description) members[0].description = `${description}\n\n${members[0].description ?? ""}`.trim();
    return members;
  }

  private readWebSearch(tool: JsonObject, path: string): undefined {
    const { external_web_access, search_context_size, filters, user_location } = check(webSearchTool, tool, path);
    if (external_web_access === false) {
      this.reading.adjustments.hint("tools.web_search", "left out, as only OpenAI can search without web access");
      return;
    }
    if (search_context_size) this.reading.adjustments.leftOut("tools.search_context_size");
    this.webSearch = {
      allowedDomains: filters?.allowed_domains ?? undefined,
      blockedDomains: filters?.blocked_domains ?? undefined,
      location: readLocation(user_location),
    };
  }

  private readBuiltIn(type: string, tool: JsonObject, path: string): Tool | undefined {
    if (type === "tool_search" && tool.execution !== "client") {
      this.loadsAll = true;
      this.reading.adjustments.hint("tools", "hosted tool search replaced by loading every tool");
      return undefined;
    }
    const builtIn = builtInBy("name", type);
    const isHosted = asText(asObject(tool.environment).type).startsWith("container");
    if (!builtIn || isHosted) return this.reading.nativeOnly(path, `the hosted tool "${type}"`);
    return {
      type: "function",
      name: type,
      builtIn: type,
      description: asText(tool.description) || builtIn.description,
      parameters: check(anyObject, tool.parameters ?? builtIn.parameters, `${path}.parameters`),
    };
  }
}

function readDeclaration(fields: z.infer<z.ZodMiniObject<typeof declaration>>, namespace: string | undefined) {
  return {
    name: fields.name,
    namespace,
    description: fields.description ?? undefined,
    deferred: fields.defer_loading || undefined,
    cache: readCacheControl(fields.cache_control),
  };
}

export const toolChoice = z.union(
  [z.enum(["auto", "none", "required"]), anyObject],
  "expected auto, none, required or an object",
);
const allowedTools = z.object({ mode: z.enum(["auto", "required"]), tools: objects });
const toolName = z.object({ name: anyText, namespace: z.optional(anyText) });

export function readToolChoice(
  choice: z.infer<typeof toolChoice> | null | undefined,
  reading: Reading,
): ToolChoice | undefined {
  if (!choice) return undefined;
  if (typeof choice === "string") return { mode: choice };
  const { mode, tools } =
    choice.type === "allowed_tools"
      ? check(allowedTools, choice, "tool_choice")
      : { mode: "required" as const, tools: [choice] };
  return { mode, among: mapSome(tools, (tool) => readToolName(tool, reading)) };
}

function readToolName(choice: JsonObject, reading: Reading): ToolName | undefined {
  if (choice.type === "function" || choice.type === "custom") return check(toolName, choice, "tool_choice");
  return (
    builtInBy("name", choice.type) ??
    reading.nativeOnly("tool_choice", `choosing the hosted tool "${typeOf(choice, "tool_choice")}"`)
  );
}
