import type { FastifyInstance, FastifyReply, HTTPMethods } from "fastify";
import type { Key } from "../../accounts/key.ts";
import { type JsonObject, stringifyJson } from "../../conversation/json.ts";
import { idHeaders } from "../../exchange/reply-headers.ts";
import { authenticate, queryOf } from "../authenticate.ts";
import { sendJson } from "../http-outlet.ts";
import type { Services } from "../services.ts";

interface Params {
  id: string;
  itemId: string;
}

export interface KeyedCall extends Params {
  key: Key;
  query: URLSearchParams;
  reply: FastifyReply;
  /** An absent body is an empty object. */
  readBody(): Promise<JsonObject>;
}

/** Gives undefined if it has answered by itself. */
type KeyedHandler = (call: KeyedCall) => Promise<JsonObject | undefined>;

/** Gives the function that adds a route which needs a key, and answers with JSON. */
export function keyedRoute(app: FastifyInstance, { gateway, bodies }: Services) {
  return (method: HTTPMethods, url: string, handle: KeyedHandler): void => {
    app.route<{ Params: Params }>({
      method,
      url,
      async handler({ id: requestId, raw, params, headers }, reply) {
        const key = await authenticate(gateway, raw);
        const hasBody = Number(headers["content-length"]) > 0 || headers["transfer-encoding"];
        const readBody = async () => (hasBody ? (await bodies.readJson(raw, reply.raw)).value : {});
        const answer = await handle({ ...params, key, query: queryOf(raw.url ?? ""), reply, readBody });
        if (answer) sendJson(reply.hijack().raw, 200, idHeaders(requestId), stringifyJson(answer));
      },
    });
  };
}
