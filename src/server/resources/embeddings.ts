import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import type { Address } from "../../formats/codec.ts";
import { embed } from "../../resources/embeddings/embed.ts";
import { readGeminiEmbedding } from "../../resources/embeddings/gemini.ts";
import { readOpenaiEmbedding } from "../../resources/embeddings/openai.ts";
import type { Services } from "../services.ts";
import { serveJson } from "./side-route.ts";

export function embeddingRoutes(app: FastifyInstance, services: Services): void {
  app.post("/v1/embeddings", (http, reply) =>
    serveJson(services, http, reply, (caller, body) => embed(caller, readOpenaiEmbedding(body))),
  );
}

export function geminiEmbedding(size: "one" | "batch") {
  return (services: Services, http: FastifyRequest, reply: FastifyReply, { model }: Address) =>
    serveJson(services, http, reply, (caller, body) =>
      embed(caller, readGeminiEmbedding(body, model, size === "batch")),
    );
}
