import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { invalidRequest } from "../../conversation/errors.ts";
import type { JsonObject } from "../../conversation/json.ts";
import type { ClientRequest } from "../../conversation/request.ts";
import type { Address } from "../../formats/codec.ts";
import { camelCased } from "../../formats/gemini/protobuf.ts";
import { CODECS } from "../../formats/index.ts";
import { anyObject, check } from "../../formats/reading.ts";
import { countTokens } from "../../resources/count.ts";
import { type Answer, type Caller, ESTIMATED } from "../../resources/side-call.ts";
import type { Services } from "../services.ts";
import { serveJson } from "./side-route.ts";

export function countingRoutes(app: FastifyInstance, services: Services): void {
  app.post("/v1/messages/count_tokens", (http, reply) =>
    serveJson(services, http, reply, (caller, body) => {
      // The reader wants the output limit that a count does not have.
      const request = CODECS.messages.client.readRequest({ ...body, max_tokens: 1 });
      request.settings.maxOutputTokens = undefined;
      return answerCount(caller, request, (input_tokens) => ({ input_tokens }));
    }),
  );
}

export function countGeminiTokens(services: Services, http: FastifyRequest, reply: FastifyReply, address: Address) {
  return serveJson(services, http, reply, (caller, body) => {
    const request = CODECS.gemini.client.readRequest(countedRequest(body), address);
    return answerCount(caller, request, (totalTokens) => ({ totalTokens }));
  });
}

function countedRequest(body: JsonObject): JsonObject {
  const { generateContentRequest: whole, contents } = camelCased(body);
  if (whole && contents) throw invalidRequest("contents", "cannot be given together with generateContentRequest.");
  return whole ? check(anyObject, whole, "generateContentRequest") : body;
}

export async function answerCount(
  caller: Caller,
  request: ClientRequest,
  write: (tokens: number) => JsonObject,
): Promise<Answer> {
  const { tokens, estimated } = await countTokens(caller, request);
  return { body: JSON.stringify(write(tokens)), headers: estimated ? ESTIMATED : undefined };
}
