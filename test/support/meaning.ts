// What a reply says, read from its wire form by the vendors' documentation alone. It shares nothing with src/formats,
// so that it can judge both what a provider sent and what a client received.

export interface Meaning {
  text: string;
  reasoning: string;
  refusal: string;
  calls: { name: string; input: unknown }[];
  /** The cited addresses. */
  citations: string[];
  finish?: "stop" | "length" | "filtered";
  /** `input` includes `cached`, and `output` includes `reasoning`. */
  usage?: { input: number; cached: number; output: number; reasoning: number };
  error?: string;
}

/** The JSON objects in a body: one, or one for each event. */
export function payloadsOf(body: string) {
  if (/^\s*[{[]/.test(body)) return [JSON.parse(body)].flat();
  return [...body.matchAll(/^data: ?(\{.*)$/gm)].map(([, data]) => JSON.parse(data));
}

export function meaningOf(format: string, payloads): Meaning {
  const meaning: Meaning = { text: "", reasoning: "", refusal: "", calls: [], citations: [] };
  const failed = payloads.map((payload) => payload.error ?? payload.response?.error).find(Boolean);
  if (failed) return { ...meaning, error: failed.message ?? failed };
  READERS[format](payloads, meaning);
  for (const call of meaning.calls) if (typeof call.input === "string") call.input = parsed(call.input || "{}");
  return { ...meaning, citations: [...new Set(meaning.citations.filter(Boolean))].sort() };
}

function parsed(text: string) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

const joined = (list, field: string, separator = "") => (list ?? []).map((item) => item[field] ?? "").join(separator);

function openAiUsage(usage, input: string, output: string) {
  const stated = usage[`${input}_tokens`];
  return {
    input: stated,
    cached: usage[`${input}_tokens_details`]?.cached_tokens ?? usage.num_cached_tokens ?? 0,
    output: Math.max(usage[`${output}_tokens`], (usage.total_tokens ?? 0) - stated),
    reasoning: usage[`${output}_tokens_details`]?.reasoning_tokens,
  };
}

function chat(payloads, meaning: Meaning) {
  for (const { choices, usage, x_groq, citations } of payloads) {
    if (usage ?? x_groq?.usage) meaning.usage = openAiUsage(usage ?? x_groq.usage, "prompt", "completion");
    const { delta, message = delta ?? {}, finish_reason } = choices?.[0] ?? {};
    const blocks = Array.isArray(message.content) ? message.content : [{ text: message.content }];
    const details = Array.isArray(message.reasoning_details) ? message.reasoning_details : [];
    meaning.text += joined(blocks, "text");
    meaning.reasoning += blocks.map((block) => joined(block.thinking, "text")).join("");
    meaning.reasoning +=
      message.reasoning_content || message.reasoning || joined(details, "text") + joined(details, "summary");
    meaning.refusal += message.refusal ?? "";
    meaning.citations.push(...(citations ?? []), ...(message.annotations ?? []).map((note) => note.url_citation?.url));
    for (const { function: called } of message.tool_calls ?? []) {
      if (called.name) meaning.calls.push({ name: called.name, input: "" });
      meaning.calls.at(-1).input += called.arguments ?? "";
    }
    if (finish_reason) meaning.finish = { length: "length", content_filter: "filtered" }[finish_reason] ?? "stop";
  }
}

const CLIENT_TOOLS = /^(apply_patch|shell|local_shell|tool_search)_call$/;

function responses(payloads, meaning: Meaning) {
  const response = payloads.at(-1).response ?? payloads.at(-1);
  for (const item of response.output) {
    const builtIn = item.execution !== "server" && CLIENT_TOOLS.exec(item.type)?.[1];
    if (item.type === "message") {
      meaning.text += joined(item.content, "text");
      meaning.refusal += joined(item.content, "refusal");
      meaning.citations.push(...item.content.flatMap((part) => part.annotations ?? []).map(({ url }) => url));
    } else if (item.type === "reasoning") {
      meaning.reasoning += joined(item.content?.length ? item.content : item.summary, "text", "\n\n");
    } else if (builtIn) meaning.calls.push({ name: builtIn, input: item.operation ?? item.action ?? item.arguments });
    else if (/^(function|custom_tool)_call$/.test(item.type)) {
      meaning.calls.push({ name: item.name, input: item.arguments ?? item.input });
    }
  }
  if (response.usage) meaning.usage = openAiUsage(response.usage, "input", "output");
  const cutBy = response.incomplete_details?.reason;
  if (response.status === "completed") meaning.finish = "stop";
  else if (cutBy) meaning.finish = cutBy === "content_filter" ? "filtered" : "length";
}

function messages(payloads, meaning: Meaning) {
  const counts = {};
  let block;
  for (const { message, content_block, delta, ...payload } of payloads) {
    const { content = [], usage, stop_reason = delta?.stop_reason } = message ?? payload;
    for (const piece of [...content, content_block ?? delta].filter(Boolean)) {
      if (piece !== delta) block = piece;
      meaning.text += piece.text ?? "";
      meaning.reasoning += piece.thinking ?? "";
      meaning.citations.push(...(piece.citations ?? [piece.citation]).map((citation) => citation?.url));
      if (piece.type === "tool_use") {
        meaning.calls.push({ name: piece.name, input: Object.keys(piece.input).length ? piece.input : "" });
      } else if (piece.partial_json && block.type === "tool_use") meaning.calls.at(-1).input += piece.partial_json;
    }
    meaning.refusal += (message ?? delta ?? payload).stop_details?.explanation ?? "";
    for (const name in usage) counts[name] = usage[name] ?? counts[name];
    if (stop_reason) meaning.finish = { max_tokens: "length", refusal: "filtered" }[stop_reason] ?? "stop";
  }
  const cached = counts.cache_read_input_tokens ?? 0;
  meaning.usage = {
    input: counts.input_tokens + cached + (counts.cache_creation_input_tokens ?? 0),
    cached,
    output: counts.output_tokens,
    reasoning: counts.output_tokens_details?.thinking_tokens,
  };
}

function gemini(payloads, meaning: Meaning) {
  for (const { candidates, usageMetadata: usage, promptFeedback } of payloads) {
    const { content, finishReason, finishMessage, groundingMetadata: grounding } = candidates?.[0] ?? {};
    for (const { text = "", thought, functionCall: call } of content?.parts ?? []) {
      meaning[thought ? "reasoning" : "text"] += text;
      if (call?.name) meaning.calls.push({ name: call.name, input: structuredClone(call.args ?? {}) });
      for (const fragment of call?.partialArgs ?? []) applyFragment(meaning.calls.at(-1).input, fragment);
    }
    const cited = (grounding?.groundingSupports ?? []).flatMap((support) => support.groundingChunkIndices);
    meaning.citations.push(...cited.map((index) => grounding.groundingChunks[index].web?.uri));
    if (finishReason) meaning.finish = { STOP: "stop", MAX_TOKENS: "length" }[finishReason] ?? "filtered";
    if (meaning.finish === "filtered") meaning.refusal += finishMessage ?? "";
    if (promptFeedback?.blockReason) meaning.finish = "filtered";
    if (usage?.promptTokenCount === undefined) continue;
    const input = usage.promptTokenCount + (usage.toolUsePromptTokenCount ?? 0);
    const reasoning = usage.thoughtsTokenCount ?? 0;
    const output = (usage.candidatesTokenCount ?? 0) + reasoning;
    meaning.usage = { input, cached: usage.cachedContentTokenCount ?? 0, output, reasoning };
  }
}

function applyFragment(args, { jsonPath, stringValue, numberValue, boolValue }) {
  const steps = jsonPath.match(/\w+/g);
  const last = steps.pop();
  let holder = args;
  for (const [index, step] of steps.entries()) {
    holder[step] ??= /^\d+$/.test(steps[index + 1] ?? last) ? [] : {};
    holder = holder[step];
  }
  holder[last] = stringValue === undefined ? (numberValue ?? boolValue ?? null) : (holder[last] ?? "") + stringValue;
}

const READERS = { chat, responses, messages, gemini };
