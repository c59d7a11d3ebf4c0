import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { GatewayError, invalidRequest } from "../../conversation/errors.ts";
import { idHeaders } from "../../exchange/reply-headers.ts";
import { Compaction } from "../../state/compaction.ts";
import { Creation } from "../../state/creation.ts";
import { checkResumable, Follower } from "../../state/follower.ts";
import { inputItemId } from "../../state/ids.ts";
import { listedItem } from "../../state/items.ts";
import type { Arrival } from "../../state/job.ts";
import { pageOf, readPageRequest } from "../../state/paging.ts";
import { notFound } from "../../state/refusals.ts";
import { resolve } from "../../state/resolve.ts";
import { authenticate } from "../authenticate.ts";
import { runOverHttp } from "../generate.ts";
import { HttpOutlet } from "../http-outlet.ts";
import { answerCount } from "../resources/counting.ts";
import { serveJson } from "../resources/side-route.ts";
import type { Services } from "../services.ts";
import { conversationRoutes } from "./conversations.ts";
import { keyedRoute } from "./keyed-route.ts";
import { acceptSockets } from "./upgrade.ts";

export function responseRoutes(app: FastifyInstance, services: Services): void {
  const { state } = services;
  app.post("/v1/responses", async (http, reply) => {
    await runOverHttp(new Creation(state, await arrive(services, http, reply), new HttpOutlet(reply.raw)), reply);
  });
  app.post("/v1/responses/compact", async (http, reply) => {
    await runOverHttp(new Compaction(state, await arrive(services, http, reply), new HttpOutlet(reply.raw)), reply);
  });
  app.post("/v1/responses/input_tokens", (http, reply) =>
    serveJson(services, http, reply, async (caller, body) => {
      const { request } = await resolve(state, caller.key, body);
      return answerCount(caller, request, (input_tokens) => ({ object: "response.input_tokens", input_tokens }));
    }),
  );

  const route = keyedRoute(app, services);
  route("GET", "/v1/responses", () => {
    const message = "Send a POST here, or open a WebSocket. There is no list of responses.";
    throw new GatewayError(426, "upgrade_required", message);
  });
  route("GET", "/v1/responses/:id", async ({ key, id, query, reply }) => {
    if (query.get("stream") !== "true") return state.background.retrieve(key.id, id);
    const following = { keyId: key.id, id, after: startingAfter(query), headers: idHeaders(reply.request.id) };
    await checkResumable(state, key.id, id);
    await runOverHttp(new Follower(state, following, new HttpOutlet(reply.raw)), reply);
  });
  route("DELETE", "/v1/responses/:id", async ({ key, id }) => {
    await state.delete(key.id, id);
    return { id, object: "response", deleted: true };
  });
  route("POST", "/v1/responses/:id/cancel", ({ key, id }) => state.background.cancel(key.id, id));
  route("GET", "/v1/responses/:id/input_items", async ({ key, id, query }) => {
    const page = readPageRequest(query);
    const input = await state.responses.input(key.id, id);
    if (!input) throw notFound("Response", id);
    return pageOf(
      input.map((item, index) => listedItem(item, inputItemId(id, item, index))),
      page,
    );
  });
  conversationRoutes(app, services);
  acceptSockets(app, services);
}

async function arrive({ gateway, bodies }: Services, http: FastifyRequest, reply: FastifyReply): Promise<Arrival> {
  const key = await authenticate(gateway, http.raw);
  const document = await bodies.readJson(http.raw, reply.raw);
  return { id: http.id, key, body: document.value, document, headers: http.headers };
}

function startingAfter(query: URLSearchParams): number {
  const text = query.get("starting_after") ?? "-1";
  if (!/^(?:-1|\d{1,15})$/.test(text)) throw invalidRequest("starting_after", "must be an event's sequence_number.");
  return Number(text);
}
