import type { Target } from "../../catalog/target.ts";
import { isCarrier } from "../../conversation/carrier.ts";
import type { JsonObject } from "../../conversation/json.ts";
import { asObject, asObjects, asText } from "../../conversation/loose.ts";
import type { ClientRequest } from "../../conversation/request.ts";
import type { Mending } from "../codec.ts";
import { changedMembers } from "../patching.ts";
import { camelCased, repeated } from "./protobuf.ts";
import { PLACEHOLDER } from "./signatures.ts";
import { writeSettings } from "./write-request.ts";

export function mend(request: ClientRequest, target: Target, { settings, dropReasoning }: Mending): JsonObject {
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
    changes.contents = turnsOf(asObjects(repeated(body.contents))).flatMap((turn) =>
      mendTurn(turn, dropReasoning, target),
    );
  }
  return changes;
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
function mendTurn(contents: JsonObject[], dropReasoning: boolean, { traits }: Target): JsonObject[] {
  const given = contents.flatMap((content) => asObjects(repeated(content.parts)).map(camelCased));
  if (!isModel(contents[0]) || !(dropReasoning || given.some((part) => isCarrier(part.thoughtSignature))))
    return contents;
  const parts = given
    .filter((part) => !part.thought && part.text !== "")
    .map(({ thoughtSignature: _dropped, ...part }) => part);
  const firstCall = parts.find((part) => part.functionCall);
  if (firstCall && traits.reasoning?.signsCalls) firstCall.thoughtSignature = PLACEHOLDER;
  return parts.length ? [{ role: "model", parts }] : [];
}
