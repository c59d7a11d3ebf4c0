// Which tools the model is offered, and how it may choose among them.

import { invalidRequest, unsupported } from "../conversation/errors.ts";
import { mapSome } from "../conversation/map-some.ts";
import {
  type Request,
  type Settings,
  type Tool,
  type ToolChoice,
  toolKey,
  type WebSearch,
} from "../conversation/request.ts";
import { someNode } from "../conversation/schema.ts";
import { withMembers } from "../conversation/with-members.ts";
import type { Fitting } from "./fitting.ts";
import { fitsSubset, optionalNames } from "./strict-schemas.ts";

/** The name that the provider's own search has among the tools. */
export const SEARCH_TOOL = "web_search";
/** What Anthropic will compile for one request. */
const STRICT_ALLOWANCE = { tools: 20, optional: 24, unions: 16 };

/** Leaves out the deferred tools that nothing has found, and appends the others in the order of their finding. */
export function loadDeferred({ tools, turns, settings }: Request, { target }: Fitting): Tool[] {
  if (!tools.some((tool) => tool.deferred)) return tools;
  const found = new Set<string>();
  const needed = new Set<string>();
  for (const turn of turns) {
    for (const part of turn.parts) {
      if (part.type === "call") needed.add(toolKey(part));
      if (part.type !== "result") continue;
      for (const key of part.parts.filter((inner) => inner.type === "found_tool").map(toolKey)) {
        found.add(key);
        needed.add(key);
      }
    }
  }
  for (const name of settings.toolChoice?.among ?? []) needed.add(toolKey(name));
  const loaded = tools.filter((tool) => !tool.deferred);
  const load = (tool: Tool): Tool => ({ ...tool, deferred: undefined });
  if (loaded.length === 0) return tools.map(load);
  if (target.dialect.deferredTools) {
    return tools.map((tool) => (needed.has(toolKey(tool)) && !found.has(toolKey(tool)) ? load(tool) : tool));
  }
  const deferred = new Map(tools.filter((tool) => tool.deferred).map((tool) => [toolKey(tool), load(tool)]));
  return [...loaded, ...mapSome([...needed], (key) => deferred.get(key))];
}

export function fitChoice(request: Request, tools: Tool[], fitting: Fitting): { tools: Tool[]; settings: Settings } {
  const { dialect } = fitting.target;
  let { toolChoice, parallelToolCalls } = request.settings;
  if (!toolChoice && parallelToolCalls === undefined) return { tools, settings: request.settings };
  const leavesOnlySearch = tools.length === 0 || toolChoice?.among?.[0]?.name === SEARCH_TOOL;
  if (request.webSearch && toolChoice?.mode === "required" && leavesOnlySearch) {
    fitting.adjustments.hint("tool_choice", "the search is offered, and cannot be forced");
    toolChoice = undefined;
  }
  if (toolChoice) checkChoice(toolChoice, tools);
  if (tools.length === 0) {
    return { tools, settings: withMembers(request.settings, { toolChoice: undefined, parallelToolCalls: undefined }) };
  }
  if (!dialect.serialCalls) {
    if (parallelToolCalls === false) fitting.adjustments.leftOut("parallel_tool_calls");
    parallelToolCalls = undefined;
  }
  const among = toolChoice?.among && new Set(toolChoice.among.map(toolKey));
  const isSubset = toolChoice && among && (among.size > 1 || toolChoice.mode === "auto");
  if (!toolChoice || !isSubset || dialect.toolSubsets) {
    return { tools, settings: withMembers(request.settings, { toolChoice, parallelToolCalls }) };
  }
  const settings = { ...request.settings, toolChoice: { mode: toolChoice.mode }, parallelToolCalls };
  return { tools: tools.filter((tool) => among.has(toolKey(tool))), settings };
}

function checkChoice({ mode, among }: ToolChoice, tools: Tool[]): void {
  if (mode === "required" && tools.length === 0) {
    throw invalidRequest("tool_choice", "requires a tool, and none is declared.");
  }
  const declared = among && new Set(tools.map(toolKey));
  const missing = among?.find((name) => !declared?.has(toolKey(name)));
  if (missing) throw invalidRequest("tool_choice", `names the tool "${missing.name}", which is not declared.`);
}

/** A tool stays strict only if its schema can be enforced as written. */
export function fitStrictness(tools: Tool[], { target, adjustments }: Fitting): Tool[] {
  const subset = target.dialect.schemas;
  const left = { ...STRICT_ALLOWANCE };
  const isEnforced = (tool: Tool & { type: "function" }): boolean => {
    if (subset === "any") return true;
    if (subset === "none" || !tool.parameters || !fitsSubset(tool.parameters, subset)) return false;
    if (subset === "openai") return true;
    left.tools--;
    someNode(tool.parameters, (node) => {
      left.optional -= optionalNames(node).length;
      if (node.anyOf || Array.isArray(node.type)) left.unions--;
      return false;
    });
    return left.tools >= 0 && left.optional >= 0 && left.unions >= 0;
  };
  return tools.map((tool) => {
    if (tool.type !== "function" || !tool.strict || isEnforced(tool)) return tool;
    adjustments.leftOut("tools.strict");
    return { ...tool, strict: undefined };
  });
}

export function fitWebSearch({ webSearch, tools, settings }: Request, fitting: Fitting): WebSearch | undefined {
  const { target, adjustments } = fitting;
  if (!webSearch) return undefined;
  const { dialect, traits } = target;
  // A choice of none goes only beside functions, and Gemini's does not cover its search.
  if (settings.toolChoice?.mode === "none" && (tools.length === 0 || dialect.format === "gemini")) return undefined;
  const options = dialect.webSearch ?? (traits.quirks.chatWebSearch ? ["location"] : undefined);
  if (!options) {
    throw unsupported("web_search", "this model has no web search here. Remove the tool, or use a model that has one.");
  }
  if (traits.quirks.toolsStandAlone && tools.length) {
    throw unsupported(
      "web_search",
      "this model cannot combine search with other tools. Send two requests, or use a newer model.",
    );
  }
  for (const option of ["allowedDomains", "blockedDomains"] as const) {
    if (webSearch[option]?.length && !options.includes(option)) {
      throw unsupported(
        "web_search",
        "this model's search cannot be limited to these domains. Remove the list of domains.",
      );
    }
  }
  if (webSearch.maxUses && !options.includes("maxUses")) adjustments.leftOut("web_search.max_uses");
  if (webSearch.location && !options.includes("location")) adjustments.leftOut("web_search.user_location");
  return capSearches(webSearch, fitting);
}

/** Returns the same object where there is nothing to cap, or no way to. */
export function capSearches(webSearch: WebSearch | undefined, { options, target, adjustments }: Fitting) {
  if (!webSearch || !options.searchCap || !target.dialect.webSearch?.includes("maxUses")) return webSearch;
  adjustments.recovery("web_search.max_uses", `set to ${options.searchCap}, as the key has a budget`);
  return { ...webSearch, maxUses: options.searchCap };
}
