// A request as code to paste. The key is never written into it.
import type { Format } from "../../../src/conversation/format.ts";
import { CLIENTS } from "./formats/index.ts";

export interface Sample {
  format: Format;
  /** The gateway's address, without a final slash. */
  base: string;
  model: string;
  body: Record<string, unknown>;
}

const KEY = "DRAGOMAN_API_KEY";

export const SNIPPETS = { curl, typescript, python };

function curl({ format, base, model, body }: Sample): string {
  const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
  return [
    `curl -N ${quoted(`${base}/${CLIENTS[format].path(model)}`)}`,
    `-H "Authorization: Bearer $${KEY}"`,
    "-H 'Content-Type: application/json'",
    `--data-raw ${quoted(JSON.stringify(body, undefined, 2).replaceAll("\n", "\n  "))}`,
  ].join(" \\\n  ");
}

function typescript(sample: Sample): string {
  const url = JSON.stringify(baseOf(sample));
  const openAi = ['import OpenAI from "openai";', `new OpenAI({ baseURL: ${url}, apiKey })`];
  const [imports, client, method] = {
    chat: [...openAi, "chat.completions.create"],
    responses: [...openAi, "responses.create"],
    messages: [
      'import Anthropic from "@anthropic-ai/sdk";',
      `new Anthropic({ baseURL: ${url}, apiKey })`,
      "messages.create",
    ],
    gemini: [
      'import { GoogleGenAI } from "@google/genai";',
      `new GoogleGenAI({ apiKey, httpOptions: { baseUrl: ${url} } })`,
      "models.generateContentStream",
    ],
  }[sample.format];
  return `${imports}

const apiKey = process.env.${KEY};
const client = ${client};

const stream = await client.${method}(${JSON.stringify(argumentsOf(sample), undefined, 2)});
for await (const event of stream) console.log(event);`;
}

function python(sample: Sample): string {
  const url = JSON.stringify(baseOf(sample));
  const openAi = ["from openai import OpenAI", `OpenAI(base_url=${url}, api_key=api_key)`];
  const [imports, client, method] = {
    chat: [...openAi, "chat.completions.create"],
    responses: [...openAi, "responses.create"],
    messages: ["from anthropic import Anthropic", `Anthropic(base_url=${url}, api_key=api_key)`, "messages.create"],
    gemini: [
      "from google import genai",
      `genai.Client(api_key=api_key, http_options={"base_url": ${url}})`,
      "models.generate_content_stream",
    ],
  }[sample.format];
  const given = Object.entries(argumentsOf(sample)).filter(([, value]) => value !== undefined);
  return `import os
${imports}

api_key = os.environ["${KEY}"]
client = ${client}

stream = client.${method}(
${given.map(([name, value]) => `    ${name}=${pythonLiteral(value).replaceAll("\n", "\n    ")},`).join("\n")}
)
for event in stream:
    print(event)`;
}

/** JSON is Python, but for three words. Strings are matched too, so that the words inside them are left alone. */
function pythonLiteral(value: unknown): string {
  const words: Record<string, string> = { true: "True", false: "False", null: "None" };
  return JSON.stringify(value, undefined, 4).replace(
    /"(?:[^"\\]|\\.)*"|true|false|null/g,
    (token) => words[token] ?? token,
  );
}

function baseOf({ format, base }: Sample): string {
  return format === "chat" || format === "responses" ? `${base}/v1` : base;
}

/** Google's SDKs take everything but the model and the history as one `config`. */
function argumentsOf({ format, model, body }: Sample): object {
  if (format !== "gemini") return body;
  const { contents, generationConfig, ...rest } = body;
  return { model, config: Object.assign(rest, generationConfig), contents };
}
