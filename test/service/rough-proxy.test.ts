import { once } from "node:events";
import { createServer, request } from "node:http";
import { afterAll, expect, it } from "vitest";
import { MODELS, providersAt } from "../support/gateway.ts";
import { answerUsing, useService } from "./support.ts";

/** Passes every byte of a reply on, and then drops the connection without ending it. */
const proxy = createServer((incoming, response) => {
  const { url, method, headers } = incoming;
  const relay = async (reply) => {
    response.writeHead(reply.statusCode, { "content-type": reply.headers["content-type"] });
    response.write(Buffer.concat(await reply.toArray()), () => response.destroy());
  };
  incoming.pipe(request(stack.sim.url + url, { method, headers }, relay));
});
await once(proxy.listen(0, "127.0.0.1"), "listening");
afterAll(() => void proxy.close());

const stack = useService(MODELS.messages, () => ({
  providers: providersAt(`http://127.0.0.1:${proxy.address().port}`),
  models: Object.fromEntries(
    Object.entries(MODELS).map(([provider, id]) => [
      id,
      { channels: [{ provider }], pricing: { input: 1, output: 10 } },
    ]),
  ),
}));

it.each(Object.entries(MODELS))("takes a whole %s stream from a connection that then breaks", async (native, model) => {
  stack.sim.script(() => answerUsing({ input: 1000, output: 100 }));
  for (const format of [native, native === "chat" ? "messages" : "chat"]) {
    const { isAnswered, text } = await stack.call(format, { model, stream: true });
    expect([isAnswered, text.includes('"cost_usd":"0.002"')]).toEqual([true, true]);
    stack.sim.inject({ type: "cut", at: "end" });
    expect((await stack.call(format, { model, stream: true })).isAnswered).toBe(false);
  }
});
