import type { FastifyInstance } from "fastify";
import type { Gateway } from "../exchange/gateway.ts";

/** Lets the browser apps that the settings list call the model routes. The admin API is never shared. */
export function allowListedOrigins(app: FastifyInstance, gateway: Gateway): void {
  app.addHook("onRequest", ({ headers, method, url }, reply, done) => {
    const { origin } = headers;
    const { origins } = gateway.settings.cors;
    if (origins.length === 0 || !/^\/(?:v1|upload)/.test(url)) return done();
    const response = reply.raw;
    // Also where the origin is refused, or a cache could give that answer to one that is allowed.
    response.setHeader("vary", "origin");
    if (!origin || !(origins.includes(origin) || origins.includes("*"))) return done();
    response.setHeader("access-control-allow-origin", origin);
    response.setHeader("access-control-expose-headers", "*");
    if (method !== "OPTIONS") return done();
    response.setHeader("access-control-allow-methods", "GET, POST, PATCH, DELETE");
    response.setHeader("access-control-allow-headers", headers["access-control-request-headers"] ?? "");
    response.setHeader("access-control-max-age", "600");
    reply.code(204).send();
  });
}
