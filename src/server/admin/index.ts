import type { FastifyInstance, FastifyRequest } from "fastify";
import * as z from "zod";
import type { Key } from "../../accounts/key.ts";
import { databaseUnavailable, GatewayError } from "../../conversation/errors.ts";
import { JsonDocument } from "../../conversation/json-document.ts";
import { collect } from "../body.ts";
import { bodyRoutes } from "./bodies.ts";
import { CsvFile } from "./csv.ts";
import { gatewayRoutes } from "./gateway.ts";
import { keyRoutes } from "./keys.ts";
import { describeRoutes } from "./openapi.ts";
import { requestRoutes } from "./requests.ts";
import { type AdminContext, type AdminRoute, adminRoute } from "./route.ts";
import { usageRoutes } from "./usage.ts";

const LARGEST_BODY = 2 ** 20;

const ROUTES: readonly AdminRoute[] = [
  ...keyRoutes,
  ...usageRoutes,
  ...requestRoutes,
  ...bodyRoutes,
  ...gatewayRoutes,
  adminRoute(
    {
      method: "GET",
      path: "/admin/openapi.json",
      name: "describeApi",
      summary: "Describe this API",
      reply: z.looseObject({}),
    },
    async () => describeRoutes(ROUTES),
  ),
];

type Authenticate = (request: FastifyRequest) => Key | Promise<Key>;

/** Serves every route under /admin, to the admin key alone. */
export function registerAdmin(app: FastifyInstance, context: AdminContext, authenticate: Authenticate): void {
  app.register(async (admin) => {
    admin.addHook("onRequest", async (request, reply) => {
      reply.header("cache-control", "no-store");
      if (!(await authenticate(request)).admin)
        throw new GatewayError(403, "admin_only", "This route needs the admin key.");
    });
    for (const route of ROUTES) serve(admin, context, route);
  });
}

function serve(admin: FastifyInstance, context: AdminContext, route: AdminRoute): void {
  admin.route<{ Params: { id?: string }; Querystring: Record<string, unknown> }>({
    method: route.method,
    url: route.path.replace("{id}", ":id"),
    async handler(request, reply) {
      const { key: _secret, ...query } = request.query;
      const body = route.body && new JsonDocument(await collect(request.raw, LARGEST_BODY)).value;
      const answer = await route.answer(context, { id: request.params.id ?? "", query, body }).catch((error) => {
        throw error instanceof GatewayError || context.accounts.isReady ? error : databaseUnavailable(error);
      });
      if (!(answer instanceof CsvFile)) return answer;
      reply.type("text/csv; charset=utf-8").header("content-disposition", `attachment; filename="${answer.name}"`);
      return reply.send(answer.body);
    },
  });
}
