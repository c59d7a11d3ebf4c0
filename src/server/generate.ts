import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import type { Format } from "../conversation/format.ts";
import { Exchange } from "../exchange/exchange.ts";
import type { Order, Source } from "../exchange/order.ts";
import type { Address } from "../formats/codec.ts";
import { CODECS } from "../formats/index.ts";
import { authenticate, queryOf } from "./authenticate.ts";
import { HttpOutlet, JsonArrayOutlet } from "./http-outlet.ts";
import type { Services } from "./services.ts";

/** Gemini names the model and the method in the URL. */
export interface GeminiAddress extends Address {
  apiVersion: Order["apiVersion"];
}

export function generateRoutes(app: FastifyInstance, services: Services): void {
  app.post("/v1/chat/completions", (request, reply) => generate(services, "chat", request, reply));
  app.post("/v1/messages", (request, reply) => generate(services, "messages", request, reply));
}

export async function generate(
  services: Services,
  format: Format,
  http: FastifyRequest,
  reply: FastifyReply,
  address?: GeminiAddress,
) {
  const { gateway, bodies } = services;
  const key = await authenticate(gateway, http.raw);
  const document = await bodies.readJson(http.raw, reply.raw);
  const request = CODECS[format].client.readRequest(document.value, address);
  const isArray = address?.stream && queryOf(http.url).get("alt") !== "sse";
  const outlet = isArray ? new JsonArrayOutlet(reply.raw) : new HttpOutlet(reply.raw);
  const order = { id: http.id, key, request, document, headers: http.headers, apiVersion: address?.apiVersion };
  await runOverHttp(new Exchange(gateway, order, outlet), reply);
}

/** Takes the response over from Fastify, and tells the source what the client's socket does. */
export function runOverHttp(source: Source, reply: FastifyReply): Promise<void> {
  const response = reply.hijack().raw;
  response.on("drain", () => source.drained());
  response.on("close", () => response.writableEnded || source.clientLeft());
  if (response.closed) source.clientLeft();
  return source.run();
}
