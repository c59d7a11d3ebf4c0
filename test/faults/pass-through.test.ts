import { afterAll, describe, expect, test } from "vitest";
import { FORMATS } from "../../src/conversation/format.ts";
import { sampleReplies } from "../formats/samples.ts";
import { ADMIN_KEY, PROVIDER_KEY, providersAt, useGateway } from "../support/gateway.ts";
import { payloadsOf } from "../support/meaning.ts";
import { requestOf, SAY } from "../support/pairs.ts";
import { eventStream, pathOf, startStub } from "../support/stub.ts";

const replies = await sampleReplies();
const stub = await startStub();
afterAll(stub.close);
const stack = useGateway(() => ({
  providers: providersAt(stub.url),
  models: Object.fromEntries(FORMATS.map((format) => [`own-${format}`, { channels: [{ provider: format }] }])),
}));

describe.each(FORMATS)("%s to its own format", (format) => {
  const model = `own-${format}`;
  const post = (body, { stream = false, headers = {}, reply = replies[format].plain } = {}) => {
    Object.assign(stub, { reply: { body: reply }, received: undefined });
    return stack.post(pathOf(format, model, stream), body, headers);
  };
  const withMember = (member: string) => `${JSON.stringify(requestOf(format, model)).slice(0, -1)},${member}}`;

  test("forwards the client's very bytes, unknown items and fields included, and returns the provider's", async () => {
    const say = SAY[format];
    const novel = { type: "hologram", depth: 3 };
    const entry = { responses: novel, gemini: { parts: [{ hologram: novel }] } }[format] ?? {
      role: "user",
      content: [novel],
    };
    const members = { ...say.history([entry]), tools: [{ type: "novel_2099" }], novelty: "NUMBERS" };
    const body = JSON.stringify(requestOf(format, model, members), null, 3).replace(
      '"NUMBERS"',
      '[1.0, 1E2, "\\u00e9"]',
    );
    const response = await post(body, { headers: { "dragoman-strict": "true" } });
    expect(stub.received.body).toBe(body);
    // The gateway gives each Responses object an id of its own.
    if (format === "responses")
      expect((await response.json()).output).toEqual(JSON.parse(replies[format].plain).output);
    else expect(await response.text()).toBe(replies[format].plain);
  });

  test("relays unknown events and fields, and no comment as data", async () => {
    const payloads = payloadsOf(replies[format].streamed).map((payload) => ({ ...payload, novelty: 1 }));
    payloads.splice(-2, 0, { type: "novel.event", novelty: 2 });
    const reply = `: PROCESSING\n\n${eventStream(payloads)}`;
    const text = await (await post(requestOf(format, model, {}, true), { stream: true, reply })).text();
    expect(payloadsOf(text).map(({ novelty }) => novelty)).toEqual(payloads.map(({ novelty }) => novelty));
    expect(text).not.toContain("PROCESSING");
  });

  test("never forwards the client's credentials or account headers", async () => {
    const secrets = ["x-api-key", "x-goog-api-key", "cookie", "openai-organization", "anthropic-workspace-id"];
    await post(requestOf(format, model), { headers: Object.fromEntries(secrets.map((name) => [name, ADMIN_KEY])) });
    expect(JSON.stringify(stub.received)).toContain(PROVIDER_KEY);
    expect(JSON.stringify(stub.received)).not.toContain(ADMIN_KEY);
  });

  test.each([
    '"a":1,"a":2',
    '"model":"dearer"',
    '"m\\u006fdel":"dearer"',
    '"Model":"dearer"',
    '"models":["dearer"]',
    '"fallbacks":[{"model":"dearer"}]',
  ])("refuses %s", async (member) => {
    expect((await post(withMember(member))).status).toBe(400);
    expect(stub.received).toBeUndefined();
  });
});

test("a beta and its field travel together to Claude, and neither reaches another vendor", async () => {
  const headers = { "anthropic-beta": "context-management-2025-06-27" };
  const members = { context_management: { edits: [] } };
  for (const upstream of FORMATS) {
    stub.reply = { body: replies[upstream].plain };
    await stack.post("/v1/messages", requestOf("messages", `own-${upstream}`, members), headers);
    const arrived = ["anthropic-beta" in stub.received.headers, stub.received.body.includes("context_management")];
    expect(arrived).toEqual([upstream === "messages", upstream === "messages"]);
  }
});
