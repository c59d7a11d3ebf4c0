import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, beforeAll } from "vitest";
import { anthropic, google, openai } from "../support/sdk-clients.ts";

export const CACHING_MODEL = "gemini-3.8-flash";

/** A new key, with each vendor's SDK set up to use it. */
export async function newUser(stack, limits = {}) {
  const { id, key } = await stack.newKey(limits);
  return {
    id,
    key,
    openai: openai(stack.url, key),
    anthropic: anthropic(stack.url, key),
    google: google(stack.url, key),
    post: (path, body, headers = {}) => stack.post(path, body, { authorization: `Bearer ${key}`, ...headers }),
    spent: async () => (await (await stack.fetch(`/admin/keys/${id}`)).json()).spent_usd,
  };
}

export const pdf = (name = "report.pdf") => new File(["%PDF-1.4 report"], name, { type: "application/pdf" });

/** A provider whose answers a test writes, for what the simulator does not do. */
export function useStub() {
  const stub = { url: "", handle: undefined };
  const server = createServer((request, response) => stub.handle(request, response));
  beforeAll(async () => {
    await once(server.listen(0, "127.0.0.1"), "listening");
    stub.url = `http://127.0.0.1:${server.address().port}`;
  });
  afterAll(() => {
    server.closeAllConnections();
    server.close();
  });
  return stub;
}

export const answering = (body) => (request, response) =>
  request.resume().on("end", () => response.setHeader("content-type", "application/json").end(JSON.stringify(body)));
