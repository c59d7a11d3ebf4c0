import { expect, test } from "vitest";
import { MODELS, useGateway } from "../support/gateway.ts";
import { answering, newUser, useStub } from "./support.ts";

const stub = useStub();
const stack = useGateway(() => ({
  providers: {
    claude: { type: "anthropic", base_url: stub.url, api_key: "stub-key" },
    gpt: { type: "openai", base_url: `${stub.url}/v1`, api_key: "stub-key" },
  },
}));

const usage = { input_tokens: 1, output_tokens: 1 };
const message = { id: "msg_1", type: "message", role: "assistant", content: [], usage, stop_reason: "end_turn" };
const ask = { model: MODELS.messages, max_tokens: 2000, messages: [{ role: "user", content: "Plot it." }] };
const output = (file_id) => ({ type: "bash_code_execution_output", file_id });
const result = (fileId) => ({
  type: "bash_code_execution_tool_result",
  tool_use_id: "srvtoolu_1",
  content: { type: "bash_code_execution_result", content: [output(fileId)] },
});

function streaming(events) {
  const text = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
  return (request, response) =>
    request.resume().on("end", () => response.setHeader("content-type", "text/event-stream").end(text));
}

test("the container and files of Claude's streamed reply belong to the key that asked", async () => {
  const [owner, other] = [await newUser(stack), await newUser(stack)];
  stub.handle = streaming([
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block: result("file_plot") },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "end_turn", container: { id: "container_1" } }, usage },
    { type: "message_stop" },
  ]);
  const { content } = await owner.anthropic.messages.stream(ask).finalMessage();

  stub.handle = answering(message);
  const messages = [...ask.messages, { role: "assistant", content }, ...ask.messages];
  expect((await owner.post("/v1/messages", { ...ask, messages, container: "container_1" })).status).toBe(200);
  expect((await other.post("/v1/messages", { ...ask, container: "container_1" })).status).toBe(403);
  expect((await owner.anthropic.files.download("file_plot")).status).toBe(200);
  await expect(other.anthropic.files.download("file_plot")).rejects.toMatchObject({ status: 404 });
});

test("the container of OpenAI's plain reply belongs to the key that asked", async () => {
  const [owner, other] = [await newUser(stack), await newUser(stack)];
  const call = { type: "code_interpreter_call", id: "ci_1", container_id: "cntr_1", code: "1", status: "completed" };
  stub.handle = answering({ id: "resp_1", object: "response", status: "completed", output: [call], usage });
  const run = ({ openai }, container) =>
    openai.responses.create({
      model: MODELS.responses,
      input: "Run.",
      tools: [{ type: "code_interpreter", container }],
    });
  await run(owner, { type: "auto" });
  expect((await run(owner, "cntr_1")).status).toBe("completed");
  await expect(run(other, "cntr_1")).rejects.toMatchObject({ status: 403 });
});

test("neither an id that the model wrote nor a granted container becomes the key's own", async () => {
  const user = await newUser(stack, { grants: ["container_lent"] });
  const call = { type: "tool_use", id: "toolu_1", name: "save", input: output("file_theirs") };
  stub.handle = answering({ ...message, content: [call], container: { id: "container_lent" } });
  const request = { ...ask, container: "container_lent" };
  expect((await user.post("/v1/messages", request)).status).toBe(200);
  await expect(user.anthropic.files.download("file_theirs")).rejects.toMatchObject({ status: 404 });
  await stack.server.gateway.accounts.keys.change(user.id, undefined, { grants: [] });
  expect((await user.post("/v1/messages", request)).status).toBe(403);
});
