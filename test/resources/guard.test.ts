import { expect, test } from "vitest";
import { carrierOf, writeCarrier } from "../../src/conversation/carrier.ts";
import { findReferences } from "../../src/resources/references.ts";
import { MODELS, useGateway } from "../support/gateway.ts";
import { newUser, pdf } from "./support.ts";

const stack = useGateway();
const GOOGLE_FILE = "https://generativelanguage.googleapis.com/v1beta/files/abc";
const said = (...content) => [{ role: "user", content }];
const chat = (part, model = MODELS.gemini) => ["/v1/chat/completions", { model, messages: said(part) }];
const image = (url) => ({ type: "image_url", image_url: { url } });
const responses = (members) => ["/v1/responses", { model: MODELS.responses, input: "Hi", ...members }];
const messages = (members, path = "/v1/messages") => [
  path,
  { model: MODELS.messages, max_tokens: 2000, messages: said({ type: "text", text: "Hi" }), ...members },
];
const gemini = (members, method = "generateContent") => [
  `/v1beta/models/${MODELS.gemini}:${method}`,
  { contents: { parts: { text: "Hi" } }, ...members },
];
const document = { type: "document", source: { type: "file", file_id: "file_x" } };
const linked = (fileUri) => ({ contents: { parts: { file_data: { file_uri: fileUri } } } });

const UPLOADS = {
  "a Chat file": chat({ type: "file", file: { file_id: "file-x" } }, MODELS.responses),
  "a Gemini file as a Chat link": chat(image(GOOGLE_FILE)),
  "a Gemini file's address, disguised": chat(image(`${GOOGLE_FILE}/../%61bd?x`)),
  "a Gemini file on another host": chat(image("https://proxy.example/v1/files/abc")),
  "a Gemini file as a Messages link": messages({
    model: MODELS.gemini,
    messages: said({ type: "document", source: { type: "url", url: GOOGLE_FILE } }),
  }),
  "a file in a tool's output": responses({
    input: [
      { type: "function_call", call_id: "c", name: "look", arguments: "{}" },
      { type: "function_call_output", call_id: "c", output: [{ type: "input_image", file_id: "file-x" }] },
    ],
  }),
  "a file for a new container": responses({
    tools: [{ type: "code_interpreter", container: { type: "auto", file_ids: ["file-x"] } }],
  }),
  "an image mask": responses({ tools: [{ type: "image_generation", input_image_mask: { file_id: "file-x" } }] }),
  "a file in a tool's result": messages({
    messages: said({ type: "tool_result", tool_use_id: "t", content: [document] }),
  }),
  "a container upload": messages({ messages: said({ type: "container_upload", file_id: "file_x" }) }),
  "a counted file": messages({ messages: said(document) }, "/v1/messages/count_tokens"),
  "a file in snake case": gemini(linked("files/abc")),
  "a counted Gemini file": gemini(linked(GOOGLE_FILE), "countTokens"),
  "an embedded file": ["/v1/models/gemini-embedding-2:embedContent", { content: linked(GOOGLE_FILE).contents }],
  "a cache": gemini({ cachedContent: "cachedContents/x" }),
  "a cache in snake case": gemini({ cached_content: "cachedContents/x" }),
};

const HOSTED = {
  vs_1: responses({ tools: [{ type: "file_search", vector_store_ids: ["vs_1"] }] }),
  cntr_1: responses({ tools: [{ type: "code_interpreter", container: "cntr_1" }] }),
  cntr_2: responses({
    tools: [{ type: "shell", environment: { type: "container_reference", container_id: "cntr_2" } }],
  }),
  pmpt_1: responses({ prompt: { id: "pmpt_1" } }),
  container_1: messages({ container: "container_1" }),
  skill_1: messages({ container: { skills: [{ type: "custom", skill_id: "skill_1" }] } }),
  msg_1: messages({ thread: { type: "continue", previous_message_id: "msg_1" } }),
  "fileSearchStores/a": gemini({ tools: [{ file_search: { file_search_store_names: "fileSearchStores/a" } }] }),
  "projects/p/dataStores/d": gemini({
    tools: [{ retrieval: { vertexAiSearch: { datastore: "projects/p/dataStores/d" } } }],
  }),
  "gs://team/a.pdf": gemini(linked("gs://team/a.pdf")),
  "gs://team/a.png": chat(image("gs://team/a.png")),
};

test.each(Object.entries(UPLOADS))(
  "%s that is unknown is never forwarded, even for the admin",
  async (_, [path, body]) => {
    const reply = await stack.post(path, body);
    expect([reply.status, (await reply.json()).error.message]).toEqual([
      404,
      expect.stringContaining("This key has no"),
    ]);
    expect(stack.sim.requests).toEqual([]);
  },
);

test.each(Object.entries(HOSTED))("%s needs a grant", async (id, [path, body]) => {
  const refused = await (await newUser(stack, { grants: ["gs://te", "other"] })).post(path, body);
  expect([refused.status, (await refused.json()).error.message]).toEqual([403, expect.stringContaining(id)]);
  expect(stack.sim.requests).toEqual([]);
  await (await newUser(stack, { grants: [id] })).post(path, body);
  expect(stack.sim.requests[0].raw).toContain(id);
});

test("a key's own Gemini file may be given as a link from another format", async () => {
  const user = await newUser(stack);
  const { uri } = await user.google.files.upload({ file: pdf() });
  expect((await user.post(...chat(image(uri)))).status).toBe(200);
  expect(stack.sent.contents[0].parts[0].fileData.fileUri).toBe(uri);
  expect((await user.post(...chat(image(uri), MODELS.responses))).status).toBe(400);
});

test("a link that only looks like a Gemini file goes to a model that is not Gemini", async () => {
  expect((await stack.post(...chat(image("https://shop.example/v1/files/abc"), MODELS.responses))).status).toBe(200);
});

const OWN = { file_id: "f", container: "c", fileUri: "gs://a/b", cachedContent: "c", image_url: "gs://a/b" };

test.each([
  ["chat", { tools: [{ function: { parameters: { default: OWN } } }], metadata: OWN }],
  [
    "chat",
    { response_format: { json_schema: { schema: { const: OWN } } }, messages: said(image("https://a.example/b.png")) },
  ],
  ["responses", { input: [{ type: "tool_search_call", arguments: OWN }], prompt: { variables: OWN } }],
  ["responses", { input: said({ type: "output_text", annotations: [OWN] }), client_metadata: OWN }],
  [
    "messages",
    { messages: said({ type: "tool_use", input: OWN }), tools: [{ input_schema: OWN, input_examples: [OWN] }] },
  ],
  ["messages", { container: { skills: [{ type: "anthropic", skill_id: "xlsx" }] } }],
  ["gemini", { contents: { parts: [{ functionCall: { args: OWN } }, { function_response: { response: OWN } }] } }],
  ["gemini", { tools: { function_declarations: OWN }, generationConfig: { response_json_schema: OWN } }],
  ["gemini", linked("https://www.youtube.com/watch?v=abc")],
])("a user's own JSON and ordinary links are no references in %s (%#)", (format, body) => {
  expect(findReferences(format, body)).toEqual([]);
});

test("a file is found in a prompt's variable, whatever the variable is called", () => {
  const body = { prompt: { variables: { schema: { type: "input_file", file_id: "file-x" } } } };
  expect(findReferences("responses", body)).toMatchObject([{ id: "file-x" }]);
});

test("a file cannot be hidden in a carrier", async () => {
  const native = { origin: "messages:anthropic", data: document };
  const carrier = carrierOf([{ type: "opaque", native }], { origin: native.origin, binding: () => undefined });
  const reasoning_details = [{ type: "thinking", signature: writeCarrier(carrier) }];
  const history = [...said({ type: "text", text: "Hi" }), { role: "assistant", content: "Hello", reasoning_details }];
  const body = { model: MODELS.messages, messages: [...history, { role: "user", content: "Read it." }] };
  expect((await stack.post("/v1/chat/completions", body)).status).toBe(404);
  expect(stack.sim.requests).toEqual([]);
});
