// A provider that checks nothing and answers from ready bytes, so that it never holds up the program in front of it.
import { createServer, type ServerResponse } from "node:http";
import { FORMATS, type Format } from "../inputs/clients.ts";
import { REPLIERS, type Script } from "./replies.ts";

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
process.on("message", (next: Script) => {
  script = next;
  prepared.clear();
  process.send?.(String(lastBody));
});

createServer((request, response) => {
  const { url = "" } = request;
  const chunks: Buffer[] = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    lastBody = Buffer.concat(chunks);
    const format = FORMATS.find((name) => ROUTES[name].test(url));
    if (!format) return void response.writeHead(404).end();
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
