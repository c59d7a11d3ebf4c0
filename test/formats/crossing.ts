// A translation without a server.
import { traitsOf } from "../../src/catalog/catalog.ts";
import { targetOf } from "../../src/catalog/target.ts";
import { stringifyJson } from "../../src/conversation/json.ts";
import { JsonDocument } from "../../src/conversation/json-document.ts";
import { CODECS } from "../../src/formats/index.ts";
import { ReplyFlow } from "../../src/translation/reply-flow.ts";
import { Translation } from "../../src/translation/translate-request.ts";
import { MODELS } from "../support/gateway.ts";
import { requestOf } from "../support/pairs.ts";

const SERVERS = { chat: "openai-compatible", responses: "openai", messages: "anthropic", gemini: "gemini" };

/** From a client's bytes to a provider's. */
export function translate(client: string, upstream: string, body: string, stream = false) {
  const model = MODELS[upstream];
  const document = new JsonDocument(Buffer.from(body));
  const request = CODECS[client].client.readRequest(document.value, { model, stream });
  const target = targetOf(upstream, model, traitsOf(model, upstream), { name: upstream, type: SERVERS[upstream] });
  const translation = new Translation(request, target);
  const { members, passThrough } = translation;
  const sent = passThrough ? Buffer.concat(document.patched(members)).toString() : stringifyJson(members);
  return { request, translation, sent };
}

/** From a provider's bytes to a client's. */
export function carry(client: string, upstream: string, chunks: Iterable<Buffer>, stream = true): string {
  const body = JSON.stringify(requestOf(client, "model", {}, stream));
  const { request, translation } = translate(client, upstream, body, stream);
  let output = "";
  const send = (event, data) => {
    output += `${event ? `event: ${event}\n` : ""}data: ${data}\n\n`;
  };
  const context = { request, model: "model", provenance: translation, usage: () => flow.built.usage };
  const writer = CODECS[client].client.replyWriter(context, stream ? send : undefined);
  const flow = new ReplyFlow(translation, writer, stream);
  for (const chunk of chunks) flow.push(chunk);
  flow.end();
  const { relayed } = flow.finish(flow.built.usage);
  return stream ? output : (relayed?.bytes.toString() ?? stringifyJson(writer.body));
}

/** Without the ids and times that differ between two runs. */
export function steady(output: string): string {
  return output.replace(/dg[0-9a-f]{30}|"(?:created|created_at|completed_at)":\d+/g, "");
}
