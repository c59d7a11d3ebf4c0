import { type Answer, bearer, type Call, header, type Vendor } from "../call.ts";
import { files, filesOf, findFile, readMultipart, type StoredFile } from "../files.ts";
import { generate } from "../generate.ts";
import { type Prompt, turn } from "../plan.ts";
import { Refusal } from "../refusal.ts";
import { newId, ofType, textOf } from "../values.ts";
import { markPrompt, useCache } from "./cache.ts";
import { resumesPause } from "./content-rules.ts";
import { envelope, messages } from "./errors.ts";
import { listedModels, modelFor } from "./models.ts";
import { reply } from "./reply.ts";
import { type Request, readRequest } from "./request.ts";
import { checkRequest, interleaves } from "./rules.ts";
import { readThinking } from "./thinking.ts";

const created_at = "2027-01-01T00:00:00Z";

export const anthropic: Vendor = {
  routes: [
    { on: "POST /v1/messages", format: "messages", handle: createMessage },
    {
      on: "POST /v1/messages/count_tokens",
      handle: (call) => ({ json: { input_tokens: accept(call, "count").marked.tokens } }),
    },
    { on: "GET /v1/models", handle: () => page(listedModels.map(describeModel)) },
    { on: "POST /v1/files", upload: true, handle: upload },
    { on: "GET /v1/files", handle: (call) => page(filesOf(call, "file_").map(describeFile)) },
    { on: "GET /v1/files/([^/]+)", handle: (call) => ({ json: describeFile(namedFile(call)) }) },
    { on: "DELETE /v1/files/([^/]+)", handle: deleteFile },
  ],
  requestIdHeader: "request-id",
  credential: (call) => header(call, "x-api-key") ?? bearer(call),
  admit(call, key) {
    if (key !== "right")
      throw new Refusal("the key is valid", {
        status: 401,
        message: key === "wrong" ? messages[401] : "x-api-key header is required",
      });
    const version = header(call, "anthropic-version");
    if (version === "2023-06-01" || version === "2026-10-21") return;
    throw new Refusal(
      "the API version is named",
      `anthropic-version: ${version ? `"${version}" is not a valid version` : "header is required"}`,
    );
  },
  malformedJson: "The request body is not valid JSON",
  messages,
  envelope,
};

function accept(call: Call, purpose: "create" | "count") {
  const request = readRequest(call, purpose);
  checkRequest(request);
  return { request, marked: markPrompt(request), reading: readThinking(request) };
}

function createMessage(call: Call): Answer {
  const { request, marked, reading } = accept(call, "create");
  const window = call.world.options.contextWindow ?? request.model.window;
  if (marked.tokens > window)
    throw new Refusal("the prompt fits the window", `prompt is too long: ${marked.tokens} tokens > ${window} maximum`);
  return reply(request, reading, generate(call, promptOf(request), useCache(request, marked)));
}

function promptOf(request: Request): Prompt {
  const { body, runs, customTools, outputSchema } = request;
  const choice = body.tool_choice ?? { type: "auto" };
  const found = runs
    .flatMap(({ blocks }) => ofType(blocks, "tool_result"))
    .flatMap(({ content }) => (Array.isArray(content) ? content : []))
    .map((block) => "tool_name" in block && block.tool_name);
  return {
    format: "messages",
    model: body.model,
    system: textOf(body.system),
    turns: runs.map(({ role, blocks }) =>
      turn(role, {
        text: textOf(blocks),
        calls: ofType(blocks, "tool_use").map(({ id, name }) => ({ id, name })),
        results: ofType(blocks, "tool_result").map(({ tool_use_id, content }) => ({
          id: tool_use_id,
          text: textOf(content),
        })),
      }),
    ),
    tools: customTools
      .filter((tool) => !tool.defer_loading || found.includes(tool.name))
      .map(({ name, input_schema }) => ({ name, schema: input_schema })),
    toolChoice: choice.type === "tool" ? { name: choice.name } : choice.type === "any" ? "required" : choice.type,
    parallelCalls: !("disable_parallel_tool_use" in choice && choice.disable_parallel_tool_use),
    webSearch: body.tools.some(({ type }) => type?.startsWith("web_search_")),
    outputSchema,
    reasons: reasons(request),
    resumed: resumesPause(request),
    maxTokens: body.max_tokens,
    stopSequences: body.stop_sequences,
  };
}

/** Inside a tool loop, budget thinking goes on only if it interleaves and the loop began with a thought. */
function reasons(request: Request): boolean {
  const { mode, runs, forcesTool } = request;
  const asked = runs.findLastIndex(({ role, blocks }) => role === "user" && blocks[0]?.type !== "tool_result");
  const opening = runs.slice(asked).find(({ role }) => role === "assistant");
  if (forcesTool || mode === "disabled") return false;
  if (mode === "between_tools") return opening !== undefined;
  return mode === "adaptive" || !opening || (interleaves(request) && /thinking/.test(opening.blocks[0]?.type ?? ""));
}

function page(data: { id: string }[]): Answer {
  return {
    json: { data, has_more: false, next_page: null, first_id: data[0]?.id ?? null, last_id: data.at(-1)?.id ?? null },
  };
}

function describeModel(id: string) {
  const { window, maxOutput } = modelFor(id);
  return { type: "model", id, display_name: id, created_at, max_input_tokens: window, max_tokens: maxOutput };
}

function describeFile({ id, name, mimeType, size }: StoredFile) {
  return { type: "file", id, filename: name, mime_type: mimeType, size_bytes: size, created_at, downloadable: false };
}

async function upload(call: Call): Promise<Answer> {
  const file = { id: newId("file_"), ...(await readMultipart(call)) };
  files(call).set(file.id, file);
  return { json: describeFile(file) };
}

function namedFile(call: Call): StoredFile {
  const [id = ""] = call.captured;
  const file = findFile(call, "file_", id);
  if (!file) throw new Refusal("a file exists", { status: 404, message: `File not found: ${id}` });
  return file;
}

function deleteFile(call: Call): Answer {
  const { id } = namedFile(call);
  files(call).delete(id);
  return { json: { id, type: "file_deleted" } };
}
