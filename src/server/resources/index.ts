import type { FastifyInstance } from "fastify";
import type { Services } from "../services.ts";
import { countingRoutes } from "./counting.ts";
import { embeddingRoutes } from "./embeddings.ts";
import { fileRoutes } from "./files.ts";

/** Counting, embeddings, files and caches. Those that are methods of a Gemini model are in gemini-methods.ts. */
export function resourceRoutes(app: FastifyInstance, services: Services): void {
  countingRoutes(app, services);
  embeddingRoutes(app, services);
  fileRoutes(app, services);
}
