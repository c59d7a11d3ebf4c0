import type { Target } from "../../catalog/target.ts";
import { isMinted } from "../../conversation/ids.ts";
import { type JsonObject, unlessEmpty } from "../../conversation/json.ts";
import type { Reasoning, Request, Settings, Tool } from "../../conversation/request.ts";
import {
  type AssistantPart,
  type CallPart,
  isSystem,
  type MediaPart,
  type ResultPart,
  type TextPart,
  textOf,
  type UserPart,
} from "../../conversation/turns.ts";
import { inputObject } from "../call-input.ts";
import { mediaTypeOfName } from "../media.ts";
import { PLACEHOLDER } from "./signatures.ts";

const USUAL_TYPES = { image: "image/jpeg", document: "application/pdf", audio: "audio/mpeg", video: "video/mp4" };

export function writeRequest(request: Request, target: Target): JsonObject {
  const { turns, tools, webSearch } = request;
  const system = turns[0] && isSystem(turns[0]) ? turns[0] : undefined;
  const contents: JsonObject[] = [];
  const calls = new Map<string, CallPart>();
  for (const turn of system ? turns.slice(1) : turns) {
    if (turn.role === "assistant") contents.push({ role: "model", parts: writeModel(turn.parts, calls, target) });
    else writeUser(turn.parts, contents, calls, target);
  }
  const groups: JsonObject[] = tools.length ? [{ functionDeclarations: tools.map(writeTool) }] : [];
  if (webSearch) groups.push({ googleSearch: {} });
  return {
    systemInstruction: system && { parts: system.parts.map(writeInput) },
    contents,
    tools: groups.length ? groups : undefined,
    toolConfig: tools.length ? writeToolConfig(request, target) : undefined,
    ...writeSettings(request.settings, target),
    continuationToken: request.resumeToken,
  };
}

export function writeSettings(settings: Settings, target: Target): JsonObject {
  const { output, reasoning } = settings;
  return {
    generationConfig: unlessEmpty({
      maxOutputTokens: settings.maxOutputTokens,
      temperature: settings.temperature,
      topP: settings.topP,
      topK: settings.topK,
      seed: settings.seed,
      frequencyPenalty: settings.frequencyPenalty,
      presencePenalty: settings.presencePenalty,
      stopSequences: settings.stop,
      responseMimeType: output && "application/json",
      responseJsonSchema: output?.type === "schema" ? output.schema : undefined,
      thinkingConfig: reasoning && writeThinking(reasoning, target),
    }),
    serviceTier: settings.serviceTier,
  };
}

function writeThinking({ mode, effort, budget, show }: Reasoning, { traits }: Target): JsonObject | undefined {
  if (mode === "off") return { thinkingBudget: 0 };
  const isLeftToModel = mode === "on" && !effort && !traits.reasoning?.efforts.length;
  return unlessEmpty({
    includeThoughts: show,
    thinkingLevel: effort?.toUpperCase(),
    thinkingBudget: budget ?? (isLeftToModel ? -1 : undefined),
  });
}

/** Function responses have a content to themselves: Vertex refuses them beside text. */
function writeUser(
  parts: readonly UserPart[],
  contents: JsonObject[],
  calls: Map<string, CallPart>,
  target: Target,
): void {
  const responses = parts
    .filter((part) => part.type === "result")
    .map((result) => writeResult(result, calls.get(result.callId), target));
  const input = parts.filter((part) => part.type !== "result").map(writeInput);
  if (responses.length) contents.push({ role: "user", parts: responses });
  if (input.length) contents.push({ role: "user", parts: input });
}

function writeInput(part: TextPart | MediaPart): JsonObject {
  return part.type === "text" ? { text: part.text } : writeMedia(part);
}

export function writeMedia({ source, kind }: MediaPart): JsonObject {
  if (source.type === "base64") return { inlineData: { mimeType: source.mediaType, data: source.data } };
  if (source.type === "file") return { fileData: { fileUri: source.id } };
  return {
    fileData: { fileUri: source.url, mimeType: source.mediaType ?? mediaTypeOfName(source.url) ?? USUAL_TYPES[kind] },
  };
}

/** A result always goes as text: inside an object, any `$ref` key would be read as a pointer to media. */
function writeResult({ callId, parts, isError }: ResultPart, call: CallPart | undefined, target: Target): JsonObject {
  const media = parts.filter((part) => part.type === "media").map(writeMedia);
  const response = { [isError ? "error" : "output"]: textOf(parts, "\n") };
  return {
    functionResponse: {
      id: wireId(callId, target),
      name: call?.name,
      response,
      parts: media.length ? media : undefined,
    },
  };
}

/** A call that came without an id goes back without one. */
function wireId(id: string, { traits }: Target): string | undefined {
  return isMinted(id) && !traits.quirks.needsCallIds ? undefined : id;
}

function writeModel(given: readonly AssistantPart[], calls: Map<string, CallPart>, target: Target): JsonObject[] {
  const parts: JsonObject[] = [];
  for (const part of given) {
    if (part.type === "call") calls.set(part.id, part);
    const written = writeOutput(part, target);
    if (written) parts.push(Object.assign(written, { thoughtSignature: part.native?.data.signature }));
  }
  // Only the current turn is checked, but every turn is current once, and must not change afterwards.
  const firstCall = parts.find((part) => part.functionCall);
  if (firstCall && target.traits.reasoning?.signsCalls && !parts.some((part) => part.thoughtSignature)) {
    firstCall.thoughtSignature = PLACEHOLDER;
  }
  return parts;
}

function writeOutput(part: AssistantPart, target: Target): JsonObject | undefined {
  switch (part.type) {
    case "text":
    case "refusal":
      return { text: part.text };
    case "reasoning":
      return { text: part.text, thought: true };
    case "call":
      return { functionCall: { id: wireId(part.id, target), name: part.name, args: inputObject(part.input) } };
    case "media":
      return writeMedia(part);
    default: {
      // A carrier comes from the client, so it may bring back only what a translated request can produce.
      const { toolCall, toolResponse, signature } = part.native?.data ?? {};
      return unlessEmpty({ toolCall, toolResponse }) ?? (signature ? { text: "" } : undefined);
    }
  }
}

function writeTool(tool: Tool): JsonObject {
  return {
    name: tool.name,
    description: tool.description,
    parametersJsonSchema: tool.type === "function" ? tool.parameters : undefined,
  };
}

function writeToolConfig(request: Request, { dialect }: Target): JsonObject | undefined {
  const showsSearch = request.webSearch && dialect.showsHostedCalls;
  return unlessEmpty({
    functionCallingConfig: writeCallingConfig(request, showsSearch === true),
    includeServerSideToolInvocations: showsSearch,
  });
}

/** Where the search shows its calls, `VALIDATED` takes the place of `AUTO`. */
function writeCallingConfig(
  { settings: { toolChoice }, tools }: Request,
  showsSearch: boolean,
): JsonObject | undefined {
  const allowedFunctionNames = toolChoice?.among?.map(({ name }) => name);
  if (toolChoice?.mode === "none") return { mode: "NONE" };
  if (toolChoice?.mode === "required") return { mode: "ANY", allowedFunctionNames };
  const isStrict = tools.some((tool) => tool.type === "function" && tool.strict);
  if (allowedFunctionNames || isStrict || showsSearch) return { mode: "VALIDATED", allowedFunctionNames };
  return toolChoice && { mode: "AUTO" };
}
