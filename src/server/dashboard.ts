import { readdirSync, readFileSync } from "node:fs";
import { extname } from "node:path";
import { gzipSync } from "node:zlib";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { GatewayError } from "../conversation/errors.ts";
import { noSuchRoute } from "./errors.ts";

// In the package this module is one of dist/chunks.
const FOLDER = new URL(import.meta.url.endsWith(".ts") ? "../../dist/dashboard/" : "../dashboard/", import.meta.url);

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
};

const SAFETY_HEADERS = {
  "content-security-policy": [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join("; "),
  "x-frame-options": "DENY",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
};

type Files = Map<string, { plain: Buffer; gzipped: Buffer }>;

/** Serves the built dashboard. The files hold no data, so they need no key. They are read on the first visit. */
export function dashboardRoutes(app: FastifyInstance): void {
  let files: Files | undefined;
  const send = (name: string, caching: string, http: FastifyRequest, reply: FastifyReply) => {
    files ??= readFiles();
    const file = files.get(name);
    if (!file) throw noSuchRoute(http);
    reply.headers({
      ...SAFETY_HEADERS,
      "content-type": TYPES[extname(name)],
      "cache-control": caching,
      vary: "accept-encoding",
    });
    const takesGzip = http.headers["accept-encoding"]?.includes("gzip");
    return takesGzip ? reply.header("content-encoding", "gzip").send(file.gzipped) : reply.send(file.plain);
  };
  app.get("/", (http, reply) => send("index.html", "no-cache", http, reply));
  // An asset's name holds a hash of its content.
  app.get<{ Params: { name: string } }>("/assets/:name", (http, reply) =>
    send(`assets/${http.params.name}`, "max-age=31536000, immutable", http, reply),
  );
}

function readFiles(): Files {
  try {
    const names = ["index.html", ...readdirSync(new URL("assets", FOLDER)).map((name) => `assets/${name}`)];
    return new Map(
      names.map((name) => {
        const plain = readFileSync(new URL(name, FOLDER));
        return [name, { plain, gzipped: gzipSync(plain) }];
      }),
    );
  } catch (cause) {
    throw new GatewayError(404, "not_found", "The dashboard has not been built. Run npm run build.", { cause });
  }
}
