// One question through each vendor's SDK and its strict stream helper, and what the answer says.
import { type Meaning, meaningOf } from "./meaning.ts";
import { anthropic, google, openai } from "./sdk-clients.ts";

export interface Question {
  url: string;
  model: string;
  stream: boolean;
}

const ASKERS = {
  async chat({ url, model, stream }: Question) {
    const { completions } = openai(url).chat;
    const body = { model, messages: [{ role: "user", content: "Hello" }] };
    if (!stream) return [await completions.create(body)];
    const chunks = [];
    const whole = await completions
      .stream({ ...body, stream_options: { include_usage: true } })
      .on("chunk", (chunk) => chunks.push(structuredClone(chunk)))
      .finalChatCompletion();
    // The helper keeps only the last delta of the fields that it does not know.
    const { reasoning, citations } = meaningOf("chat", chunks.map(withoutCalls));
    const annotations = citations.map((url) => ({ url_citation: { url } }));
    Object.assign(whole.choices[0].message, { reasoning_content: reasoning, annotations });
    return [whole];
  },
  async responses({ url, model, stream }: Question) {
    const client = openai(url).responses;
    const body = { model, input: "Hello", store: false };
    return [await (stream ? client.stream(body).finalResponse() : client.create(body))];
  },
  async messages({ url, model, stream }: Question) {
    const client = anthropic(url).messages;
    const body = { model, max_tokens: 4000, messages: [{ role: "user", content: "Hello" }] };
    return [await (stream ? client.stream(body).finalMessage() : client.create(body))];
  },
  async gemini({ url, model, stream }: Question) {
    const { models } = google(url);
    const request = { model, contents: "Hello", config: { thinkingConfig: { includeThoughts: true } } };
    if (!stream) return [await models.generateContent(request)];
    const chunks = [];
    for await (const chunk of await models.generateContentStream(request)) chunks.push(chunk);
    return chunks;
  },
};

function withoutCalls(chunk) {
  return { choices: chunk.choices?.map(({ delta }) => ({ delta: { ...delta, tool_calls: [] } })) };
}

/** What the SDK throws becomes the meaning's `error`, with the HTTP status if there was one. */
export async function ask(format: string, question: Question): Promise<Meaning & { status?: number }> {
  try {
    return meaningOf(format, await ASKERS[format](question));
  } catch (thrown) {
    const envelope = format === "gemini" ? JSON.parse(/\{.*\}/s.exec(thrown.message)?.[0] ?? "{}") : thrown.error;
    const message = envelope?.error?.message ?? envelope?.message ?? `The SDK threw: ${thrown.message}`;
    return { ...meaningOf(format, [{ error: message }]), status: thrown.status };
  }
}
