import type { Answer, Call, Route } from "../call.ts";
import { generate, type Output, promptTokens } from "../generate.ts";
import type { Usage } from "../plan.ts";
import { Refusal } from "../refusal.ts";
import { sumTokens } from "../tokens.ts";
import { list, newId, ofType, unixTime } from "../values.ts";
import { meter } from "./meter.ts";
import { streamOf, write, writeCompaction } from "./responses-output.ts";
import { type ResponsesRequest, readResponsesRequest, storedItems, storedResponses } from "./responses-request.ts";
import { checkResponsesRequest } from "./responses-rules.ts";
import { items } from "./responses-schema.ts";

const incompleteReasons: Record<string, string> = { length: "max_output_tokens", filtered: "content_filter" };

export const responsesRoutes: Route[] = [
  { on: "POST /v1/responses", format: "responses", handle: createResponse },
  { on: "POST /v1/responses/compact", handle: compact },
  { on: "POST /v1/responses/input_tokens", handle: countInput },
  { on: "GET /v1/responses/([^/]+)", handle: (call) => ({ json: namedResponse(call) }) },
  { on: "DELETE /v1/responses/([^/]+)", handle: deleteResponse },
];

function accept(call: Call): ResponsesRequest {
  const request = readResponsesRequest(call);
  checkResponsesRequest(request);
  return request;
}

/** What the model reads: a compaction stands for everything but the messages that users and developers wrote. */
function segments({ body, history }: ResponsesRequest): unknown[] {
  const compacted = history.findLastIndex(({ type }) => type === "compaction");
  const read = history.filter((item, at) => at >= compacted || (item.type === "message" && item.role !== "assistant"));
  return [body.tools, body.instructions, ...read];
}

function summarise(request: ResponsesRequest) {
  const { call, prompt } = request;
  const output = generate(
    call,
    { ...prompt, toolChoice: "none", outputSchema: undefined, reasons: false },
    meter(call, request, segments(request)),
  );
  return { output, written: [writeCompaction(request, output.blocks.map(({ text }) => text).join(""))] };
}

function answer(request: ResponsesRequest) {
  const output = generate(request.call, request.prompt, meter(request.call, request, segments(request)));
  const cut = output.finish === "length" ? output.blocks.at(-1) : undefined;
  return {
    output,
    written: output.blocks.map((block) => write(request, block, block === cut ? "incomplete" : "completed")),
  };
}

function createResponse(call: Call): Answer {
  const request = accept(call);
  const { output, written } =
    request.input.at(-1)?.type === "compaction_trigger" ? summarise(request) : answer(request);
  const response = { ...describe(request, output), output: written.map(({ item }) => item) };
  if (response.store) {
    const produced = items.safeParse(response.output).data ?? [];
    const history = [...request.history.filter(({ type }) => type !== "compaction_trigger"), ...produced];
    storedResponses(call).set(response.id, { response, history });
    for (const item of [...request.input, ...produced]) if (item.id) storedItems(call).set(item.id, item);
  }
  return { json: response, stream: request.body.stream ? streamOf(response, written) : undefined };
}

function describe({ body, model }: ResponsesRequest, { finish, nativeFinish, usage }: Output) {
  const reason = nativeFinish ?? incompleteReasons[finish];
  const defaults = {
    background: false,
    instructions: null,
    max_output_tokens: null,
    max_tool_calls: null,
    metadata: {},
    parallel_tool_calls: true,
    previous_response_id: null,
    prompt_cache_key: null,
    safety_identifier: null,
    temperature: 1,
    tool_choice: "auto",
    top_logprobs: 0,
    top_p: 1,
    truncation: "disabled",
  };
  return {
    id: newId("resp_", 48),
    object: "response",
    created_at: unixTime(),
    completed_at: reason ? null : unixTime(),
    status: reason ? "incomplete" : "completed",
    incomplete_details: reason ? { reason } : null,
    error: null,
    model: body.model,
    ...Object.fromEntries(Object.entries(defaults).map(([name, usual]) => [name, Reflect.get(body, name) ?? usual])),
    frequency_penalty: 0,
    presence_penalty: 0,
    reasoning: { effort: model.efforts.length > 0 ? model.defaultEffort : null, summary: null, ...body.reasoning },
    service_tier: "default",
    store: body.store ?? true,
    text: { format: { type: "text" }, verbosity: "medium", ...body.text },
    tools: list(body.tools).map((tool) =>
      tool.type === "function" ? { description: null, parameters: null, strict: true, ...tool } : tool,
    ),
    tool_usage: { web_search: { num_requests: usage.searches } },
    usage: usageFor(usage),
  };
}

function usageFor(usage: Usage) {
  return {
    input_tokens: promptTokens(usage),
    input_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite },
    output_tokens: usage.output,
    output_tokens_details: { reasoning_tokens: usage.reasoning },
    total_tokens: promptTokens(usage) + usage.output,
  };
}

function compact(call: Call): Answer {
  const request = accept(call);
  const { output, written } = summarise(request);
  const retained = ofType(request.history, "message")
    .filter(({ role }) => role === "user")
    .map(({ role, content }) => ({
      id: newId("msg_", 48),
      type: "message",
      status: "completed",
      role,
      content: typeof content === "string" ? [{ type: "input_text", text: content }] : content,
    }));
  const head = { id: newId("resp_", 48), object: "response.compaction", created_at: unixTime() };
  return {
    json: { ...head, output: [...retained, ...written.map(({ item }) => item)], usage: usageFor(output.usage) },
  };
}

function countInput(call: Call): Answer {
  const input_tokens = sumTokens(segments(accept(call)));
  return { json: { object: "response.input_tokens", input_tokens } };
}

function namedResponse(call: Call) {
  const [id = ""] = call.captured;
  const stored = storedResponses(call).get(id);
  if (!stored)
    throw new Refusal("a response is stored", { status: 404, message: `Response with id '${id}' not found.` });
  return stored.response;
}

function deleteResponse(call: Call): Answer {
  const { id } = namedResponse(call);
  storedResponses(call).delete(String(id));
  return { json: { id, object: "response", deleted: true } };
}
