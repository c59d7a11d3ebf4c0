// The baseline: the least that a Node program can do to pass a request on. It reads no JSON and keeps no record.
import { createServer } from "node:http";
import { Pool } from "undici";

const [port, origin] = process.argv.slice(2);
const pool = new Pool(origin);
const headers = { "content-type": "application/json" };

createServer((request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    const body = chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
    pool.dispatch({ method: "POST", path: request.url, headers, body }, passTo(response));
  });
}).listen({ port: Number(port), host: "127.0.0.1", backlog: 4096 }).keepAliveTimeout = 72_000;

function passTo(response) {
  return {
    onConnect() {},
    onHeaders(status, rawHeaders) {
      response.writeHead(status, rawHeaders.map(String));
    },
    onData(chunk) {
      response.write(chunk);
    },
    onComplete: () => response.end(),
    onError: () => response.destroy(),
  };
}
