import { type Answer, type Call, dataFrame, type Stream } from "../call.ts";
import { generate, type Output, promptTokens } from "../generate.ts";
import type { Usage } from "../plan.ts";
import type { Failure } from "../refusal.ts";
import { type JsonObject, list, newId, ofType, pieces, unixTime } from "../values.ts";
import { type ChatRequest, readChatRequest } from "./chat-request.ts";
import { checkChatRequest } from "./chat-rules.ts";
import { type Dialect, dialectOf } from "./dialects.ts";
import { errorObject } from "./errors.ts";
import { meter } from "./meter.ts";

const finishReasons = {
  stop: "stop",
  pause: "stop",
  calls: "tool_calls",
  length: "length",
  filtered: "content_filter",
};

export function envelope(error: Failure, call: Call): JsonObject {
  return dialectOf(call).envelope?.(error) ?? { error: errorObject(error) };
}

export function createCompletion(call: Call): Answer {
  const dialect = dialectOf(call);
  const request = readChatRequest(call, dialect);
  const { body, prompt } = request;
  checkChatRequest(request, dialect);
  const output = generate(call, prompt, meter(call, request, [body.tools, ...body.messages]));
  const said = gather(request, output, dialect);

  const head = {
    id: newId("chatcmpl-"),
    created: unixTime(),
    model: body.model,
    service_tier: "default",
    system_fingerprint: null,
  };
  const choice = { message: messageOf(said, dialect), logprobs: null, finish_reason: said.finish };
  const choices = Array.from({ length: Math.min(body.n ?? 1, 128) }, (_, index) => ({ index, ...choice }));
  const json = { ...head, object: "chat.completion", choices, usage: said.usage };
  return { json, stream: body.stream ? streamOf(request, said, head, dialect) : undefined };
}

/** Chat has one field for each kind of content, so the order of the blocks is lost. */
function gather({ call, body, model }: ChatRequest, { blocks, finish, nativeFinish, usage }: Output, dialect: Dialect) {
  const joined = (type: "text" | "reasoning" | "refusal") =>
    ofType(blocks, type)
      .map(({ text }) => text)
      .join("");
  const [text, thought] = [joined("text"), dialect.thought ? joined("reasoning") : ""];
  return {
    text,
    thought,
    signed: thought ? dialect.signed?.(call, thought, body.stream === true) : undefined,
    refusal: joined("refusal"),
    annotations: ofType(blocks, "text")
      .flatMap(({ citations }) => list(citations))
      .map((source) => ({ type: "url_citation", url_citation: { ...source, start_index: 0, end_index: text.length } })),
    calls: ofType(blocks, "call").map(({ id = dialect.callId?.() ?? newId("call_"), name, custom, text: written }) => {
      const [type, field] = custom ? ["custom", "input"] : ["function", "arguments"];
      return {
        written,
        opened: (value: string) => ({ id, type, [type]: { name, [field]: value } }),
        continued: (value: string) => ({ [type]: { [field]: value } }),
      };
    }),
    finish: nativeFinish ?? finishReasons[finish],
    usage: { ...usageFor(usage, model.explicitCache), ...dialect.usageExtras?.(usage) },
  };
}
type Said = ReturnType<typeof gather>;

function messageOf({ text, thought, signed, refusal, annotations, calls }: Said, dialect: Dialect): JsonObject {
  const { content: thoughtParts, ...thoughtFields } = (thought && dialect.thought?.(thought)) || {};
  const plain = text || (calls.length > 0 || refusal ? null : "");
  return {
    role: "assistant",
    content: thoughtParts ? [...list(thoughtParts), ...(text ? [{ type: "text", text }] : [])] : plain,
    ...thoughtFields,
    ...signed,
    ...(calls.length > 0 && { tool_calls: calls.map(({ opened, written }) => opened(written)) }),
    ...((!dialect.thought || refusal || annotations.length > 0) && { refusal: refusal || null, annotations }),
  };
}

function streamOf({ call, body }: ChatRequest, said: Said, head: JsonObject, dialect: Dialect): Stream {
  const usageIn = dialect.usageIn ?? (body.stream_options?.include_usage ? "trailer" : undefined);
  const chunk = (choices: unknown[], usage: unknown = usageIn && null) =>
    dataFrame({ ...head, object: "chat.completion.chunk", choices, usage });
  const choice = (delta: unknown, finish_reason: string | null = null) => [
    { index: 0, delta, logprobs: null, finish_reason },
  ];
  const fragments = said.calls.flatMap(({ opened, continued, written }, index) =>
    dialect.wholeCalls
      ? [{ index: dialect.wholeCalls === "indexed" ? index : 0, ...opened(written) }]
      : [opened(""), ...pieces(written).map(continued)].map((fragment) => ({ index, ...fragment })),
  );
  const deltas = [
    ...pieces(said.thought).map((piece) => dialect.thought?.(piece)),
    ...list(said.signed),
    ...pieces(said.text).map((content) => ({ content })),
    ...pieces(said.refusal).map((refusal) => ({ refusal })),
    ...(said.annotations.length > 0 ? [{ annotations: said.annotations }] : []),
    ...fragments.map((fragment) => ({ tool_calls: [fragment] })),
  ];
  return {
    opening: [...list(dialect.comment), chunk(choice({ role: "assistant", content: said.text ? "" : null }))],
    content: deltas.map((delta) => chunk(choice(delta))),
    closing: [
      chunk(choice({}, said.finish), usageIn === "finish" ? said.usage : undefined),
      ...(usageIn === "trailer" ? [chunk([], said.usage)] : []),
      "data: [DONE]\n\n",
    ],
    failure: (error) => dataFrame(envelope(error, call)),
  };
}

function usageFor(usage: Usage, countsWrites: boolean | undefined) {
  return {
    prompt_tokens: promptTokens(usage),
    completion_tokens: usage.output,
    total_tokens: promptTokens(usage) + usage.output,
    prompt_tokens_details: {
      cached_tokens: usage.cacheRead,
      ...((countsWrites || usage.cacheWrite > 0) && { cache_write_tokens: usage.cacheWrite }),
    },
    completion_tokens_details: { reasoning_tokens: usage.reasoning },
  };
}
