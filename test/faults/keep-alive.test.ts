import { afterAll, expect, test } from "vitest";
import { FORMATS } from "../../src/conversation/format.ts";
import { announce } from "../../src/conversation/reply.ts";
import { noUsage } from "../../src/conversation/usage.ts";
import { CODECS } from "../../src/formats/index.ts";
import { HttpOutlet } from "../../src/server/http-outlet.ts";
import { translate } from "../formats/crossing.ts";
import { ask } from "../support/ask.ts";
import { requestOf } from "../support/pairs.ts";
import { startStub } from "../support/stub.ts";

const stub = await startStub();
afterAll(stub.close);

test.each(FORMATS)("keep-alives before and within a %s reply cost its SDK no content", async (client) => {
  const { request, translation } = translate(
    client,
    client,
    JSON.stringify(requestOf(client, "model", {}, true)),
    true,
  );
  let body = "";
  const outlet = new HttpOutlet({ write: (text) => (body += text) });
  const context = { request, model: "model", provenance: translation, usage: noUsage };
  const writer = CODECS[client].client.replyWriter(context, (event, data) => outlet.send(event, data));
  const parts = ["One. ", "Two."].map((text) => ({ type: "text", text }));
  for (const part of parts) {
    writer.keepAlive();
    announce(part, writer);
  }
  writer.finish({ reason: "stop", parts, usage: noUsage() });
  outlet.flush();

  stub.reply = { body };
  expect(await ask(client, { url: stub.url, model: "model", stream: true })).toMatchObject({ text: "One. Two." });
  // Codex's idle timer does not notice a comment, and Gemini CLI loses what follows one.
  expect(/^:/m.test(body)).toBe(client === "chat");
});
