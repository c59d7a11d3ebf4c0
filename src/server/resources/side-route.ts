import type { FastifyReply, FastifyRequest } from "fastify";
import type { Key } from "../../accounts/key.ts";
import type { JsonObject } from "../../conversation/json.ts";
import { clientLeft } from "../../exchange/failures.ts";
import type { Running } from "../../exchange/in-flight.ts";
import { idHeaders } from "../../exchange/reply-headers.ts";
import type { Answer, Caller } from "../../resources/side-call.ts";
import { authenticate } from "../authenticate.ts";
import { sendJson } from "../http-outlet.ts";
import type { Services } from "../services.ts";

/**
 * Serves a request that is not a generation, as one of those in flight. Work that gives no answer has written the
 * response itself. Without `owner`, the key is the one that the request presents.
 */
export async function serve(
  { gateway }: Services,
  http: FastifyRequest,
  reply: FastifyReply,
  work: (caller: Caller) => Promise<Answer | undefined>,
  owner?: Key,
): Promise<void> {
  const key = owner ?? (await authenticate(gateway, http.raw));
  const controller = new AbortController();
  const { signal } = controller;
  const running: Running = { tick() {}, interrupt: (error) => controller.abort(error) };
  const onClose = () => running.interrupt(clientLeft());
  gateway.inFlight.enter(running, gateway.settings.limits.max_concurrent_requests);
  reply.raw.on("close", onClose);
  if (reply.raw.closed) onClose();
  try {
    const answer = await work({ gateway, key, requestId: http.id, headers: http.headers, signal });
    if (answer) sendJson(reply.hijack().raw, 200, { ...idHeaders(http.id), ...answer.headers }, answer.body);
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  } finally {
    reply.raw.off("close", onClose);
    gateway.inFlight.leave(running);
  }
}

export function serveJson(
  services: Services,
  http: FastifyRequest,
  reply: FastifyReply,
  work: (caller: Caller, body: JsonObject) => Promise<Answer>,
): Promise<void> {
  return serve(services, http, reply, async (caller) => {
    const { value } = await services.bodies.readJson(http.raw, reply.raw);
    return work(caller, value);
  });
}
