import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

export interface CannedReply {
  status?: number;
  content_type?: string;
  body: string;
}

/** A provider on loopback that gives every request the same reply, for bytes that the simulator would never write. */
export async function startStub() {
  const server = createServer(async (request, response) => {
    const body = await text(request);
    if (request.method !== "POST") return void response.writeHead(200).end('{"data":[]}');
    stub.received = { headers: request.headers, url: request.url, body };
    const { status = 200, content_type, body: reply } = stub.reply;
    const type = content_type ?? (reply.startsWith("{") ? "application/json" : "text/event-stream");
    response.writeHead(status, { "content-type": type }).end(reply);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stub = {
    url: `http://127.0.0.1:${server.address().port}`,
    reply: { body: "{}" } as CannedReply,
    received: undefined as { headers: object; url: string; body: string } | undefined,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
  return stub;
}

/** Server-sent events, each named after its `type` if it has one. */
export function eventStream(payloads: unknown[]): string {
  const frame = (payload) =>
    `${typeof payload?.type === "string" ? `event: ${payload.type}\n` : ""}data: ${typeof payload === "string" ? payload : JSON.stringify(payload)}\n\n`;
  return payloads.map(frame).join("");
}

/** Where a request of this format goes. */
export function pathOf(format: string, model: string, stream = false): string {
  if (format === "gemini")
    return `/v1beta/models/${model}:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`;
  return format === "chat" ? "/v1/chat/completions" : `/v1/${format}`;
}
