// The least request in each client format, and what a client can tell from the raw reply.

export const FORMATS = ["chat", "responses", "messages", "gemini"];

export interface CallOptions {
  model: string;
  key: string;
  stream?: boolean;
  text?: string;
  maxTokens?: number;
  /** Further request members, in the client's own format. */
  extra?: object;
  headers?: object;
  signal?: AbortSignal;
}

export function requestFor(
  format: string,
  { model, key, stream, text = "Hello", maxTokens, extra, headers }: CallOptions,
) {
  const messages = [{ role: "user", content: text }];
  const bearer = { authorization: `Bearer ${key}` };
  const [path, credential, body] = {
    chat: ["/v1/chat/completions", bearer, { model, stream, messages, max_completion_tokens: maxTokens }],
    responses: ["/v1/responses", bearer, { model, stream, input: text, max_output_tokens: maxTokens }],
    messages: ["/v1/messages", { "x-api-key": key }, { model, stream, messages, max_tokens: maxTokens ?? 4000 }],
    gemini: [
      `/v1beta/models/${model}:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
      { "x-goog-api-key": key },
      { contents: [{ role: "user", parts: [{ text }] }], generationConfig: { maxOutputTokens: maxTokens } },
    ],
  }[format];
  return {
    path,
    method: "POST",
    headers: { "content-type": "application/json", ...credential, ...headers },
    body: JSON.stringify({ ...body, ...extra }),
  };
}

export function send(url: string, format: string, options: CallOptions) {
  const { path, ...init } = requestFor(format, options);
  return fetch(url + path, { ...init, signal: options.signal });
}

const ENDINGS = {
  chat: /"finish_reason":"|\[DONE\]/,
  responses: /"type":"response\.(?:completed|incomplete)"/,
  messages: /"type":"message_(?:delta|stop)"/,
  gemini: /"finishReason"/,
};

/** Reads a reply as far as it goes. `isAnswered` means that a client could take it for a whole answer. */
export async function read(format: string, response: Response) {
  const { status, headers } = response;
  const isStream = headers.get("content-type")?.includes("event-stream");
  let text = "";
  let isBroken = false;
  try {
    for await (const piece of response.body.pipeThrough(new TextDecoderStream())) text += piece;
  } catch {
    isBroken = true;
  }
  const isAnswered = status === 200 && (isStream ? ENDINGS[format].test(text) : !isBroken);
  const body = isStream || isBroken ? undefined : JSON.parse(text);
  return { status, headers, id: headers.get("x-request-id"), text, body, isAnswered };
}

export const call = async (url: string, format: string, options: CallOptions) =>
  read(format, await send(url, format, options));

/** An error's code and whether it is worth retrying, from where this format keeps them. */
export function errorIn(format: string, { error }) {
  if (format === "messages") return { ...error.details, code: error.details.error_code };
  if (format !== "gemini") return error;
  const [{ reason, metadata }] = error.details;
  return { ...metadata, code: reason, retryable: metadata.retryable === "true" };
}

/** The value of one series in Prometheus text, such as `dragoman_refusals_total{status="401"}`. */
export function sample(metrics: string, series: string) {
  const line = metrics.split("\n").find((each) => each.startsWith(`${series} `));
  return line && Number(line.slice(series.length));
}
