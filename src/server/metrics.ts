import type { FastifyInstance } from "fastify";
import { GatewayError } from "../conversation/errors.ts";
import { authenticate } from "./authenticate.ts";
import type { Services } from "./services.ts";
import type { Sockets } from "./sockets.ts";

export function metricsRoute(app: FastifyInstance, { gateway, bodies, metrics }: Services, sockets: Sockets): void {
  metrics.gauge("dragoman_sockets", "Open client connections.", () => sockets.size);
  metrics.gauge("dragoman_buffered_bytes", "Bytes of request bodies that are held.", () => bodies.size);
  app.get("/metrics", async (http, reply) => {
    const { admin, limits } = await authenticate(gateway, http.raw);
    // The grant `*` is about provider accounts, and does not open what all keys spend.
    if (!admin && !limits.grants?.includes("metrics")) {
      throw new GatewayError(403, "admin_only", 'This route needs the admin key, or a key with the grant "metrics".');
    }
    reply.type(metrics.registry.contentType).header("cache-control", "no-store");
    return metrics.registry.metrics();
  });
}
