import type { Target } from "../../catalog/target.ts";
import { isCarrier } from "../../conversation/carrier.ts";
import type { JsonObject } from "../../conversation/json.ts";
import { asObject, asObjects, asText } from "../../conversation/loose.ts";
import type { ClientRequest } from "../../conversation/request.ts";
import type { Turn } from "../../conversation/turns.ts";
import type { Mending } from "../codec.ts";
import { changedMembers } from "../patching.ts";
import { camelCased, repeated } from "./protobuf.ts";
import { PLACEHOLDER } from "./signatures.ts";
import { writeSettings } from "./write-request.ts";

export function mend(
  request: ClientRequest,
  target: Target,
  { settings, dropReasoning, keptTurns }: Mending,
): JsonObject {
  const { body, settings: asked } = request;
  const changes: JsonObject = body.model === undefined ? {} : { model: undefined };
  if (settings !== asked) {
    const config = camelCased(asObject(body.generationConfig ?? body.generation_config));
    const generationConfig = {
      ...config,
      thinkingConfig: config.thinkingConfig && camelCased(asObject(config.thinkingConfig)),
    };
    Object.assign(
      changes,
      changedMembers({ generationConfig }, writeSettings(asked, target), writeSettings(settings, target)),
    );
    if ("generationConfig" in changes && body.generation_config) changes.generation_config = undefined;
  }
  if (request.translatedHistory || dropReasoning) {
    const kept = dropReasoning ? signaturesOf(keptTurns) : undefined;
    changes.contents = turnsOf(asObjects(repeated(body.contents))).flatMap((turn) => mendTurn(turn, kept, target));
  }
  return changes;
}

function signaturesOf(turns: readonly Turn[]): Set<unknown> {
  const parts = turns.flatMap((turn) => (turn.role === "assistant" ? turn.parts : []));
  return new Set(parts.flatMap(({ native }) => native?.data.signature ?? []));
}

function isModel(content: JsonObject | undefined): boolean {
  return asText(content?.role).toLowerCase() === "model";
}

/** Groups the model contents that an SDK kept for each chunk of one reply. */
function turnsOf(contents: JsonObject[]): JsonObject[][] {
  const turns: JsonObject[][] = [];
  for (const content of contents) {
    const last = turns.at(-1);
    if (last && isModel(content) && isModel(last[0])) last.push(content);
    else turns.push([content]);
  }
  return turns;
}

/** A turn that another vendor's model wrote loses its thoughts, and its first call gets the placeholder. */
function mendTurn(contents: JsonObject[], kept: Set<unknown> | undefined, { traits }: Target): JsonObject[] {
  const given = contents.flatMap((content) => asObjects(repeated(content.parts)).map(camelCased));
  const isRefused = kept && !given.some((part) => kept.has(part.thoughtSignature));
  if (!isModel(contents[0]) || !(isRefused || given.some((part) => isCarrier(part.thoughtSignature)))) return contents;
  const parts = given
    .filter((part) => !part.thought && part.text !== "")
    .map(({ thoughtSignature: _dropped, ...part }) => part);
  const firstCall = parts.find((part) => part.functionCall);
  if (firstCall && traits.reasoning?.signsCalls) firstCall.thoughtSignature = PLACEHOLDER;
  return parts.length ? [{ role: "model", parts }] : [];
}
