import { invalidRequest, unsupported } from "../conversation/errors.ts";
import type { ReplyListener } from "../conversation/reply.ts";
import { type Request, type Tool, type ToolName, toolKey } from "../conversation/request.ts";
import {
  type AssistantPart,
  type CallPart,
  type ResultPart,
  type Turn,
  textPart,
  type UserPart,
} from "../conversation/turns.ts";
import type { Fitting } from "./fitting.ts";
import { safeName } from "./names.ts";
import { fitChoice, fitStrictness, fitWebSearch, loadDeferred, SEARCH_TOOL } from "./tool-offer.ts";
import { FREEFORM, type InputShape, reshapeTool } from "./tool-shapes.ts";

/** Gives every tool a name and shape that the provider takes, in the declarations and the history alike. */
export function fitTools(request: Request, fitting: Fitting): Request {
  if (request.tools.length && fitting.target.traits.quirks.noTools) {
    throw unsupported("tools", "this model takes no tools. Remove them, or use another model.");
  }
  const { tools, settings } = fitChoice(request, loadDeferred(request, fitting), fitting);
  const table = new ToolTable(tools, request.webSearch && SEARCH_TOOL, fitting);
  if (table.hasDisguises) fitting.stages.push((next) => table.restoreCalls(next));
  const among = settings.toolChoice?.among?.map((name) => ({ name: table.nameOf(name) }));
  return {
    ...request,
    tools: fitStrictness(table.offered, fitting),
    webSearch: fitWebSearch(request, fitting),
    turns: request.turns.map((turn) => table.fitTurn(turn)),
    settings: among && settings.toolChoice ? { ...settings, toolChoice: { ...settings.toolChoice, among } } : settings,
  };
}

function findsTools(part: UserPart): boolean {
  return part.type === "result" && part.parts.some(({ type }) => type === "found_tool");
}

interface Entry {
  declared: Tool;
  name: string;
  shape?: InputShape;
}

/** Each tool as the client declared it and as the model knows it. */
class ToolTable {
  readonly offered: Tool[] = [];
  hasDisguises = false;
  private readonly fitting: Fitting;
  private readonly byKey = new Map<string, Entry>();
  private readonly byName = new Map<string, Entry>();
  private readonly keys: Set<string>;
  private readonly reserved: string | undefined;

  /** `reserved` is a name that one of the provider's own tools has. */
  constructor(tools: Tool[], reserved: string | undefined, fitting: Fitting) {
    this.reserved = reserved;
    this.fitting = fitting;
    this.keys = new Set(tools.map(toolKey));
    for (const declared of tools) {
      if (this.byKey.has(toolKey(declared))) {
        throw invalidRequest("tools", `the name "${declared.name}" is declared twice.`);
      }
      const { tool, shape } = reshapeTool(declared, fitting);
      const entry = { declared, name: this.nameOf(declared), shape };
      this.byKey.set(toolKey(declared), entry);
      this.byName.set(entry.name, entry);
      this.offered.push(entry.name === tool.name ? tool : { ...tool, name: entry.name, namespace: undefined });
      this.hasDisguises ||= shape !== undefined || entry.name !== tool.name;
    }
  }

  /** Also names the tools that the history calls and the request no longer declares. */
  nameOf(tool: ToolName): string {
    const known = this.byKey.get(toolKey(tool));
    if (known) return known.name;
    const flat = tool.namespace ? `${tool.namespace}__${tool.name}` : tool.name;
    const isTaken = flat === this.reserved || (tool.namespace && (this.keys.has(flat) || this.byName.has(flat)));
    return this.fitting.target.dialect.toolName.test(flat) && !isTaken ? flat : safeName(toolKey(tool));
  }

  fitTurn(turn: Turn): Turn {
    if (turn.role === "assistant") {
      return { ...turn, parts: turn.parts.map((part) => (part.type === "call" ? this.fitCall(part) : part)) };
    }
    if (turn.role !== "user" || !turn.parts.some(findsTools)) return turn;
    return { ...turn, parts: turn.parts.map((part) => (part.type === "result" ? this.fitFoundTools(part) : part)) };
  }

  restoreCalls(next: ReplyListener): ReplyListener {
    let entry: Entry | undefined;
    const restore = (part: AssistantPart, input: string): AssistantPart => {
      if (!entry || part.type !== "call") return part;
      const { name, namespace, type } = entry.declared;
      return { ...part, name, namespace, input, freeform: type === "freeform" || undefined };
    };
    return {
      open: (part) => {
        entry = part.type === "call" ? this.byName.get(part.name) : undefined;
        next.open(restore(part, ""));
      },
      delta: (text) => {
        if (!entry?.shape) next.delta(text);
      },
      close: (part) => {
        const given = part.type === "call" ? part.input : "";
        const input = entry?.shape?.toClient(given) ?? given;
        if (entry?.shape && input) next.delta(input);
        next.close(restore(part, input));
      },
    };
  }

  private fitCall(call: CallPart): CallPart {
    const name = this.nameOf(call);
    const shape = this.shapeOf(call);
    if (shape) return { ...call, name, namespace: undefined, input: shape.toModel(call.input), freeform: undefined };
    return name === call.name ? call : { ...call, name, namespace: undefined };
  }

  /** The call's own kind decides, since its tool may have been declared otherwise when it was made. */
  private shapeOf(call: CallPart): InputShape | undefined {
    if (call.freeform) return this.fitting.target.dialect.freeformTools ? undefined : FREEFORM;
    const shape = this.byKey.get(toolKey(call))?.shape;
    return shape === FREEFORM ? undefined : shape;
  }

  private fitFoundTools(result: ResultPart): ResultPart {
    const parts = result.parts.map((part) => {
      if (part.type !== "found_tool") return part;
      const name = this.nameOf(part);
      return this.byKey.get(toolKey(part))?.declared.deferred
        ? { type: part.type, name }
        : textPart(`The tool ${name} is now available.`);
    });
    return { ...result, parts };
  }
}
