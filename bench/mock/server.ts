// A provider that checks nothing and answers from ready bytes, so that it never holds up the program in front of it.
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { FORMATS, type Format } from "../inputs/clients.ts";
import { REPLIERS, type Script } from "./replies.ts";
import { sideReply } from "./side-replies.ts";

const ROUTES: Record<Format, RegExp> = {
  chat: /\/chat\/completions/,
  responses: /\/responses(\?|$)/,
  messages: /\/messages(\?|$)/,
  gemini: /generateContent/i,
};

let script: Script = { words: [] };
let lastBody = Buffer.alloc(0);
const prepared = new Map<Format, { whole: Buffer; events: Buffer[]; stream: Buffer }>();

process.on("disconnect", () => process.exit());
process.on("message", (message: Script | "received") => {
  if (message === "received") return process.send?.(String(lastBody));
  script = message;
  prepared.clear();
  process.send?.("ready");
});

createServer((request, response) => {
  const { url = "" } = request;
  if (url.startsWith("/v1/files")) return takeUpload(request, response);
  const chunks: Buffer[] = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    lastBody = Buffer.concat(chunks);
    const format = FORMATS.find((name) => ROUTES[name].test(url));
    if (!format) return sendJson(response, sideReply(url));
    const { whole, events, stream } = replyIn(format);
    if (!url.includes("alt=sse") && !lastBody.includes('stream":true')) return sendJson(response, whole);
    response.writeHead(200, { "content-type": "text/event-stream" });
    if (script.paceMs) sendPaced(response, events, script.paceMs);
    else response.end(stream);
  });
}).listen({ port: Number(process.argv[2]), host: "127.0.0.1", backlog: 4096 }).keepAliveTimeout = 600_000;

function replyIn(format: Format) {
  let reply = prepared.get(format);
  if (!reply) {
    const events = REPLIERS[format].events(script).map((event) => Buffer.from(event));
    reply = {
      whole: Buffer.from(JSON.stringify(REPLIERS[format].whole(script))),
      events,
      stream: Buffer.concat(events),
    };
    prepared.set(format, reply);
  }
  return reply;
}

function takeUpload(request: IncomingMessage, response: ServerResponse): void {
  let bytes = 0;
  request.on("data", (chunk) => {
    bytes += chunk.length;
  });
  request.on("end", () => {
    const file = { id: `file-${Date.now()}`, object: "file", bytes, filename: "data.bin", purpose: "user_data" };
    sendJson(response, Buffer.from(JSON.stringify(file)));
  });
}

function sendJson(response: ServerResponse, body: Buffer): void {
  response.writeHead(200, { "content-type": "application/json", "content-length": body.length }).end(body);
}

function sendPaced(response: ServerResponse, events: Buffer[], paceMs: number): void {
  let sent = 0;
  const timer = setInterval(() => {
    if (sent < events.length - 1) response.write(events[sent++]);
    else if (!response.writableEnded) response.end(events[sent]);
  }, paceMs);
  response.on("close", () => clearInterval(timer));
}
