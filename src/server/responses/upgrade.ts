import type { IncomingMessage, Server } from "node:http";
import type { Duplex } from "node:stream";
import type { FastifyInstance } from "fastify";
import { WebSocketServer } from "ws";
import { shuttingDown } from "../../exchange/failures.ts";
import { authenticate } from "../authenticate.ts";
import type { Services } from "../services.ts";
import { Connection } from "./connection.ts";

/** Serves the WebSocket on `/v1/responses`. */
export function acceptSockets(app: FastifyInstance, services: Services): void {
  const { gateway } = services;
  const connections = new Set<Connection>();
  const sockets = new WebSocketServer({ noServer: true, clientTracking: false });

  app.server.on("upgrade", async (request: IncomingMessage, socket: Duplex, head: Buffer) => {
    const ignoreError = () => {};
    socket.on("error", ignoreError);
    const isOurs =
      request.headers.upgrade?.toLowerCase() === "websocket" && /^\/v1\/responses(?:\?|$)/.test(request.url ?? "");
    const key = isOurs && (await (async () => authenticate(gateway, request))().catch(ignoreError));
    // Behind a pipelined request that is still being answered, the socket is not free.
    if (socket.destroyed || Reflect.get(socket, "_httpMessage")) return void socket.destroy();
    if (!key || gateway.inFlight.isDraining) return serveAsHttp(app.server, request, socket, head);
    sockets.options.maxPayload = Math.ceil(gateway.settings.limits.max_body_mb * 2 ** 20);
    sockets.handleUpgrade(request, socket, head, (webSocket) => {
      const connection = new Connection(services, { key, headers: request.headers, webSocket, socket });
      connections.add(connection);
      webSocket.on("close", () => connections.delete(connection));
    });
  });

  app.addHook("preClose", (done) => {
    for (const connection of connections) connection.retire(shuttingDown());
    done();
  });
}

/**
 * Node hands over every request that has an Upgrade header, such as those of clients that offer `h2c` on a POST.
 * Without the header it is read again as an ordinary one, which also gives a bad key its usual 401.
 */
function serveAsHttp(
  server: Server,
  { method, url, httpVersion, rawHeaders }: IncomingMessage,
  socket: Duplex,
  head: Buffer,
) {
  let text = `${method} ${url} HTTP/${httpVersion}\r\nconnection: close\r\n`;
  for (let index = 0; index < rawHeaders.length; index += 2) {
    const [name = "", value] = rawHeaders.slice(index, index + 2);
    if (!/^(?:upgrade|connection)$/i.test(name)) text += `${name}: ${value}\r\n`;
  }
  socket.unshift(Buffer.concat([Buffer.from(`${text}\r\n`, "latin1"), head]));
  server.emit("connection", socket);
}
