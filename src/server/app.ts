import Fastify, { type FastifyInstance } from "fastify";
import { newRequestId } from "../accounts/ledger-entry.ts";
import { registerAdmin } from "./admin/index.ts";
import { authenticate } from "./authenticate.ts";
import { leaveBodiesUnread } from "./body.ts";
import { allowListedOrigins } from "./cors.ts";
import { dashboardRoutes } from "./dashboard.ts";
import { noSuchRoute, sendError } from "./errors.ts";
import { geminiMethodRoutes } from "./gemini-methods.ts";
import { generateRoutes } from "./generate.ts";
import { metricsRoute } from "./metrics.ts";
import { modelRoutes } from "./models/index.ts";
import { resourceRoutes } from "./resources/index.ts";
import { responseRoutes } from "./responses/routes.ts";
import type { Services } from "./services.ts";
import { Sockets } from "./sockets.ts";

/** Every route. A handler authenticates, reads its own body, and throws a GatewayError to refuse. */
export function createApp(services: Services): FastifyInstance {
  const { gateway } = services;
  const app = Fastify({
    genReqId: () => newRequestId(),
    requestTimeout: 10 * 60_000,
    return503OnClosing: false,
    // No route has a schema of Fastify's kind, and its own compilers are a third of what a start would load.
    schemaController: { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } },
    frameworkErrors: (error, http, reply) => sendError(gateway, error, http, reply),
  });
  leaveBodiesUnread(app);
  app.setErrorHandler((error, http, reply) => sendError(gateway, error, http, reply));
  app.setNotFoundHandler((http, reply) => sendError(gateway, noSuchRoute(http), http, reply));
  allowListedOrigins(app, gateway);
  metricsRoute(app, services, new Sockets(app, gateway));

  app.get("/health", () => ({ status: "ok" }));
  app.get("/ready", (_http, reply) => {
    const isReady = gateway.accounts.isReady && !gateway.inFlight.isDraining;
    return reply.code(isReady ? 200 : 503).send({ status: isReady ? "ready" : "unavailable" });
  });
  generateRoutes(app, services);
  responseRoutes(app, services);
  geminiMethodRoutes(app, services);
  modelRoutes(app, services);
  resourceRoutes(app, services);
  dashboardRoutes(app);
  registerAdmin(app, { accounts: gateway.accounts, gateway }, (request) => authenticate(gateway, request.raw));
  return app;
}

function noCompiler(): never {
  throw new Error("Check a route's input with zod, not with a schema of Fastify's.");
}
