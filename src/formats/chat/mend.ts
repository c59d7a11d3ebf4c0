import type { Target } from "../../catalog/target.ts";
import { isCarrier } from "../../conversation/carrier.ts";
import { isObject, type JsonObject } from "../../conversation/json.ts";
import { asObject, asObjects, asText } from "../../conversation/loose.ts";
import type { ClientRequest } from "../../conversation/request.ts";
import { type AssistantTurn, callsOf } from "../../conversation/turns.ts";
import type { Mending } from "../codec.ts";
import { mendSettings } from "../patching.ts";
import {
  contentWithThinking,
  echoReasoning,
  outputLimitField,
  writeReasoning,
  writeSettings,
} from "./write-request.ts";

export function mend(request: ClientRequest, target: Target, mending: Mending): JsonObject {
  const { body, stream } = request;
  const changes = mendChatSettings(request, target, mending);
  const streamOptions = asObject(body.stream_options);
  if (target.dialect.chat?.noStreamOptions) {
    if (body.stream_options !== undefined) changes.stream_options = undefined;
  } else if (stream && streamOptions.include_usage !== true) {
    changes.stream_options = { ...streamOptions, include_usage: true };
  }
  const needsEcho = target.dialect.chat?.needsReasoningEcho;
  const isPicky = target.dialect.chat?.messageFields || refusesDeveloper(target);
  const hasOtherReasoning = request.translatedHistory || mending.dropReasoning || mending.turns !== request.turns;
  if (hasOtherReasoning || needsEcho || isPicky || mending.callIds.size) {
    const messages = mendMessages(request, target, mending);
    if (messages) changes.messages = messages;
  }
  return changes;
}

function refusesDeveloper({ dialect }: Target): boolean {
  return dialect.vendor !== undefined && !dialect.developerRole;
}

function mendChatSettings(request: ClientRequest, target: Target, mending: Mending): JsonObject {
  const { body, settings: asked } = request;
  // A server that is not the model's maker knows best what its own bare switch means.
  const { mode, effort, budget } = asked.reasoning ?? {};
  const keepsSwitch = mode === "on" && !effort && !budget && !target.dialect.vendor && mending.settings.reasoning;
  const settings = keepsSwitch ? { ...mending.settings, reasoning: asked.reasoning } : mending.settings;
  const changes = mendSettings(request, settings, target, writeSettings);

  // The limit and the reasoning switch each have several spellings, and the provider must be left with one.
  if (settings.maxOutputTokens !== asked.maxOutputTokens || misspellsLimit(body, target)) {
    Object.assign(changes, { max_tokens: undefined, max_completion_tokens: undefined });
    changes[outputLimitField(target)] = settings.maxOutputTokens;
  }
  if (settings.reasoning !== asked.reasoning || misspellsSwitch(body, target)) {
    Object.assign(changes, { reasoning_effort: undefined, reasoning: undefined, thinking: undefined });
    Object.assign(changes, writeReasoning(settings.reasoning, target));
  }
  return changes;
}

function misspellsLimit({ max_tokens: older, max_completion_tokens: newer }: JsonObject, target: Target): boolean {
  if (older && (target.traits.quirks.noLegacyMaxTokens || (newer && newer !== older))) return true;
  return Boolean(newer && target.dialect.vendor) && outputLimitField(target) === "max_tokens";
}

function misspellsSwitch({ reasoning, thinking, reasoning_effort }: JsonObject, { dialect }: Target): boolean {
  if (!dialect.vendor) return false;
  const usesThinking = dialect.chat?.reasoningSwitch === "thinking";
  return Boolean(reasoning || (usesThinking ? reasoning_effort === "none" : thinking));
}

/** Undefined where no message has to change. */
function mendMessages(request: ClientRequest, target: Target, mending: Mending): JsonObject[] | undefined {
  const turns = mending.dropReasoning ? mending.keptTurns : mending.turns;
  const assistantTurns = turns.filter((turn) => turn.role === "assistant").values();
  const original = asObjects(request.body.messages);
  const messages = original.map((message) => {
    const turn = message.role === "assistant" ? assistantTurns.next().value : undefined;
    if (turn) return mendAssistant(message, turn, request, target, mending);
    if (message.role === "developer" && refusesDeveloper(target)) return { ...message, role: "system" };
    const id = mending.callIds.get(asText(message.tool_call_id));
    return id ? { ...message, tool_call_id: id } : message;
  });
  return messages.some((message, index) => message !== original[index]) ? messages : undefined;
}

function mendAssistant(
  message: JsonObject,
  turn: AssistantTurn,
  request: ClientRequest,
  target: Target,
  { callIds, dropReasoning }: Mending,
): JsonObject {
  const changes = mendReasoning(message, echoReasoning(turn, request.tools.length > 0, target), dropReasoning);
  const content = !Array.isArray(message.content) && contentWithThinking(turn, target);
  if (content) changes.content = content;
  const allowed = target.dialect.chat?.messageFields;
  if (allowed) for (const name of Object.keys(message)) if (!allowed.includes(name)) changes[name] = undefined;
  const calls = callsOf(turn.parts);
  if (calls.some(({ id, native }) => callIds.has(id) || native?.origin === target.origin)) {
    changes.tool_calls = asObjects(message.tool_calls).map((call, index) => ({
      extra_content: calls[index]?.native?.origin === target.origin ? calls[index].native.data.extra : undefined,
      ...call,
      id: callIds.get(asText(call.id)) ?? call.id,
    }));
  }
  return Object.keys(changes).length ? { ...message, ...changes } : message;
}

/** The members to change so that a message holds the reasoning in `echo`, and none that the server cannot read. */
function mendReasoning(message: JsonObject, echo: JsonObject, wasRefused: boolean): JsonObject {
  const details = message.reasoning_details;
  const entries = isObject(details) ? [details] : asObjects(details);
  const isUnreadable =
    details === null || entries.some((entry) => wasRefused || isCarrier(entry.signature ?? entry.data));
  if (isUnreadable) return { reasoning_details: undefined, reasoning_content: undefined, ...echo };
  const changes: JsonObject = {};
  for (const [name, value] of Object.entries(echo)) {
    // What is remembered is whole, and a stream helper may have kept only the last delta.
    const isBetter = value ? value !== message[name] : typeof message[name] !== "string";
    if (isBetter) changes[name] = value;
  }
  return changes;
}
