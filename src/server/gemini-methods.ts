import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { noSuchRoute } from "./errors.ts";
import { type GeminiAddress, generate } from "./generate.ts";
import { countGeminiTokens } from "./resources/counting.ts";
import { geminiEmbedding } from "./resources/embeddings.ts";
import type { Services } from "./services.ts";

type Method = (
  services: Services,
  http: FastifyRequest,
  reply: FastifyReply,
  address: GeminiAddress,
) => Promise<unknown>;

const generateContent: Method = (services, http, reply, address) => generate(services, "gemini", http, reply, address);

const METHODS = new Map<string, Method>([
  ["generateContent", generateContent],
  ["streamGenerateContent", generateContent],
  ["countTokens", countGeminiTokens],
  ["embedContent", geminiEmbedding("one")],
  ["batchEmbedContents", geminiEmbedding("batch")],
]);

/** Serves `POST /{version}/models/{model}:{method}`. A model's name may hold slashes and colons. */
export function geminiMethodRoutes(app: FastifyInstance, services: Services): void {
  for (const apiVersion of ["v1", "v1beta", "v1alpha"] as const) {
    app.post<{ Params: { "*": string } }>(`/${apiVersion}/models/*`, (http, reply) => {
      const path = http.params["*"];
      const colon = path.lastIndexOf(":");
      const name = path.slice(colon + 1);
      const method = colon > 0 && METHODS.get(name);
      if (!method) throw noSuchRoute(http);
      return method(services, http, reply, {
        model: path.slice(0, colon),
        stream: name === "streamGenerateContent",
        apiVersion,
      });
    });
  }
}
