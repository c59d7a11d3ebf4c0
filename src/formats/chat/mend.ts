import type { Target } from "../../catalog/target.ts";
import { isCarrier } from "../../conversation/carrier.ts";
import { isObject, type JsonObject } from "../../conversation/json.ts";
import { asObject, asObjects, asText } from "../../conversation/loose.ts";
import type { ClientRequest } from "../../conversation/request.ts";
import { type AssistantTurn, callsOf } from "../../conversation/turns.ts";
import type { Mending } from "../codec.ts";
import { changedMembers } from "../patching.ts";
import {
  contentWithThinking,
  echoReasoning,
  outputLimitField,
  writeReasoning,
  writeSettings,
} from "./write-request.ts";

export function mend(request: ClientRequest, target: Target, mending: Mending): JsonObject {
  const { body, stream } = request;
  const changes = mendSettings(request, target, mending);
  if (body.model !== target.model) changes.model = target.model;
  const streamOptions = asObject(body.stream_options);
  if (target.dialect.chat?.noStreamOptions) {
    if (body.stream_options !== undefined) changes.stream_options = undefined;
  } else if (stream && streamOptions.include_usage !== true) {
    changes.stream_options = { ...streamOptions, include_usage: true };
  }
  const needsEcho = target.dialect.chat?.needsReasoningEcho;
  const isPicky = target.dialect.chat?.messageFields || refusesDeveloper(target);
  if (request.translatedHistory || needsEcho || isPicky || mending.turns !== request.turns || mending.callIds.size) {
    const messages = mendMessages(request, target, mending);
    if (messages) changes.messages = messages;
  }
  return changes;
}

function refusesDeveloper({ dialect }: Target): boolean {
  return dialect.vendor !== undefined && !dialect.developerRole;
}

function mendSettings({ body, settings: asked }: ClientRequest, target: Target, mending: Mending): JsonObject {
  // A server that is not the model's maker knows best what its own bare switch means.
  const { mode, effort, budget } = asked.reasoning ?? {};
  const keepsSwitch = mode === "on" && !effort && !budget && !target.dialect.vendor && mending.settings.reasoning;
  const settings = keepsSwitch ? { ...mending.settings, reasoning: asked.reasoning } : mending.settings;
  const changes =
    settings === asked ? {} : changedMembers(body, writeSettings(asked, target), writeSettings(settings, target));

  // The limit and the reasoning switch each have several spellings, and the provider must be left with one.
  const hasOldLimit = typeof body.max_tokens === "number";
  const hasTwoLimits =
    hasOldLimit && typeof body.max_completion_tokens === "number" && body.max_tokens !== body.max_completion_tokens;
  if (
    settings.maxOutputTokens !== asked.maxOutputTokens ||
    hasTwoLimits ||
    (hasOldLimit && target.traits.quirks.noLegacyMaxTokens) ||
    (body.max_completion_tokens && target.dialect.vendor && outputLimitField(target) === "max_tokens")
  ) {
    Object.assign(changes, { max_tokens: undefined, max_completion_tokens: undefined });
    changes[outputLimitField(target)] = settings.maxOutputTokens;
  }
  const ownSwitch = target.dialect.chat?.reasoningSwitch;
  const hasOtherSwitch = (body.reasoning && ownSwitch !== "object") || (body.thinking && ownSwitch !== "thinking");
  if (settings.reasoning !== asked.reasoning || (hasOtherSwitch && target.dialect.vendor)) {
    Object.assign(changes, { reasoning_effort: undefined, reasoning: undefined, thinking: undefined });
    Object.assign(changes, writeReasoning(settings.reasoning, target));
  }
  return changes;
}

/** Undefined where no message has to change. */
function mendMessages(request: ClientRequest, target: Target, { turns, callIds }: Mending): JsonObject[] | undefined {
  const assistantTurns = turns.filter((turn) => turn.role === "assistant").values();
  const original = asObjects(request.body.messages);
  const messages = original.map((message) => {
    const turn = message.role === "assistant" ? assistantTurns.next().value : undefined;
    if (turn) return mendAssistant(message, turn, request, target, callIds);
    if (message.role === "developer" && refusesDeveloper(target)) return { ...message, role: "system" };
    const id = callIds.get(asText(message.tool_call_id));
    return id ? { ...message, tool_call_id: id } : message;
  });
  return messages.some((message, index) => message !== original[index]) ? messages : undefined;
}

function mendAssistant(
  message: JsonObject,
  turn: AssistantTurn,
  request: ClientRequest,
  target: Target,
  callIds: Mending["callIds"],
): JsonObject {
  const details = message.reasoning_details;
  const entries = isObject(details) ? [details] : asObjects(details);
  const wasTranslated = details === null || entries.some((entry) => isCarrier(entry.signature ?? entry.data));
  const changes: JsonObject = wasTranslated ? { reasoning_details: undefined, reasoning_content: undefined } : {};
  for (const [name, value] of Object.entries(echoReasoning(turn, request.tools.length > 0, target))) {
    // What is remembered is whole, and a stream helper may have kept only the last delta.
    const isBetter = value ? value !== message[name] : typeof message[name] !== "string";
    if (wasTranslated || isBetter) changes[name] = value;
  }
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
