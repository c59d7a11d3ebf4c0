import { header, World } from "../call.ts";
import { isUnknownFile } from "../files.ts";
import { enforce, type Rules } from "../refusal.ts";
import { sealer } from "../signatures.ts";
import { digest, firstRepeated, isObject, list, ofType, textOf } from "../values.ts";
import { blocksIn, type ContentBlock, type Request, type Run } from "./request.ts";

export const searchSeal = sealer<string>("anthropic search");
/** The text of replies that ended in `pause_turn`. */
export const pausedReplies = World.shelf<object>();

const magicNumbers = { "image/png": "iVBORw0KGg", "image/jpeg": "/9j/", "image/gif": "R0lGOD", "image/webp": "UklGR" };
const roleOf: Record<string, string> = {
  tool_use: "assistant",
  thinking: "assistant",
  redacted_thinking: "assistant",
  tool_result: "user",
  image: "user",
};

export function resumesPause({ runs, call }: Request): boolean {
  const last = runs.at(-1);
  if (last?.role !== "assistant") return false;
  return (
    ofType(last.blocks, "server_tool_use").length > 0 || pausedReplies(call).has(digest(textOf(last.blocks.at(-1))))
  );
}

const historyRules: Rules<Request> = {
  "messages have content": ({ body: { messages } }) => {
    const index = messages.findIndex(
      (message, at) =>
        message.content.length === 0 &&
        !("output_config" in message) &&
        (message.role !== "assistant" || at < messages.length - 1),
    );
    return (
      index >= 0 &&
      `messages.${index}: all messages must have non-empty content except for the optional final assistant message`
    );
  },
  "a prefill is one the model takes": (request) => {
    const last = request.runs.at(-1);
    if (last?.role !== "assistant" || resumesPause(request)) return;
    if (!request.model.prefill)
      return "This model does not support assistant message prefill. The conversation must end with a user message.";
    if (request.outputSchema) return "Assistant message prefill cannot be used with an output format.";
    if (request.mode === "enabled") return "Assistant message prefill cannot be used when thinking is enabled.";
    return (
      /\s/.test(textOf(last.blocks.at(-1)).slice(-1)) &&
      "messages: final assistant content cannot end with trailing whitespace"
    );
  },
  "call ids are unique": ({ blocks }) =>
    firstRepeated(callIds(blocks.map(({ block }) => block))) && "messages: `tool_use` ids must be unique",
  "there are not too many images": ({ blocks, model }) => {
    const limit = model.window > 200_000 ? 600 : 100;
    return (
      blocks.filter(({ block }) => block.type === "image").length > limit && `too many images: the maximum is ${limit}`
    );
  },
  "citations and an output format exclude each other": ({ blocks, outputSchema }) =>
    outputSchema &&
    blocks.some(({ block }) => block.type === "document" && block.citations?.enabled) &&
    "Citations cannot be enabled when an output format is set.",
};

const callIds = (blocks: ContentBlock[] = []) => ofType(blocks, "tool_use").map(({ id }) => id);
const resultIds = (blocks: ContentBlock[]) => ofType(blocks, "tool_result").map(({ tool_use_id }) => tool_use_id);

interface PlacedRun extends Run {
  before?: Run;
  after?: Run;
  request: Request;
  /** The ids of calls whose tools go on running. */
  running: Set<string>;
  /** The ids of the calls that have a result, in any run. */
  resolved: Set<unknown>;
}

const runRules: Rules<PlacedRun> = {
  "the model takes system messages": ({ role, path, request }) =>
    role === "system" &&
    !request.model.systemMessages &&
    `${path}: role 'system' is not supported on this model. Use the top-level \`system\` parameter.`,
  "a system message sits between a user's and the assistant's": ({ role, path, before, after }) =>
    role === "system" &&
    (after?.role === "user" || !(before?.role === "user" || before?.blocks.at(-1)?.type.endsWith("_tool_result"))) &&
    `${path}: role 'system' must follow a 'user' message, and must precede an 'assistant' message or end the array`,
  "a system message holds text or tool changes": ({ role, path, blocks }) =>
    role === "system" &&
    blocks.some(({ type }) => !/^(text|tool_addition|tool_removal)$/.test(type)) &&
    `${path}: role 'system' only supports text content`,
  "calls are answered first thing in the next message": (run) => {
    const calls = callIds(run.blocks);
    if (calls.length === 0) return;
    const next = run.after?.blocks ?? [];
    const firstOther = next.findIndex(({ type }) => type !== "tool_result");
    const answered = new Set(resultIds(firstOther < 0 ? next : next.slice(0, firstOther)));
    const open = calls.filter((id) => !answered.has(id)).join(", ");
    return (
      open &&
      `${run.path}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${open}. Each \`tool_use\` block must have a corresponding \`tool_result\` block in the next message.`
    );
  },
  "a result answers a call in the previous message": ({ path, blocks, before, running }) => {
    const results = resultIds(blocks);
    if (results.length === 0) return;
    const asked = new Set(callIds(before?.blocks));
    const stray = results.find((id) => !asked.has(id) && !running.has(id));
    return (
      stray &&
      `${path}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${stray}. Each \`tool_result\` block must have a corresponding \`tool_use\` block in the previous message.`
    );
  },
  "a call has one result": ({ path, blocks, running }) => {
    const id = firstRepeated(resultIds(blocks).filter((each) => !running.has(each)));
    return (
      id && `${path}: each tool_use must have a single result. Found multiple \`tool_result\` blocks with id: ${id}`
    );
  },
  "only results follow an unresolved server call": ({ path, blocks, after, resolved }) => {
    const open = ofType(blocks, "server_tool_use").find(({ id }) => !resolved.has(id));
    return (
      open &&
      after?.blocks.some(({ type }) => type !== "tool_result") &&
      `${path}: \`${open.name}\` tool use with id \`${open.id}\` was found without a corresponding \`${open.name}_tool_result\` block`
    );
  },
};

const blockRules: Rules<{ block: ContentBlock; role: string; path: string; request: Request }> = {
  "text is not blank": ({ block, path }) =>
    block.type === "text" &&
    !block.text.trim() &&
    `${path}: text content blocks must ${block.text ? "contain non-whitespace text" : "be non-empty"}`,
  "a block suits its role": ({ block: { type }, role, path }) =>
    (roleOf[type] ?? role) !== role && `${path}: \`${type}\` blocks can only be in \`${roleOf[type]}\` messages`,
  "the new API version has no assistant documents or user citations": ({ block, role, path, request }) =>
    header(request.call, "anthropic-version") === "2026-10-21" &&
    (role === "assistant" ? block.type === "document" : block.type === "text" && list(block.citations).length > 0) &&
    `${path}: this content is not permitted in \`${role}\` messages`,
  "an image is what it says, and not too large": ({ block, path }) => {
    if (block.type !== "image" || block.source.type !== "base64") return;
    const { data, media_type } = block.source;
    if (data.length > 10 * 2 ** 20)
      return `${path}.image.source.base64: image exceeds 10 MB maximum: ${data.length} bytes > 10485760 bytes`;
    if (/[^A-Za-z0-9+/=\s]/.test(data)) return `${path}.image.source.base64: invalid base64 data`;
    const [actual = media_type] = Object.entries(magicNumbers).find(([, magic]) => data.startsWith(magic)) ?? [];
    if (actual !== media_type)
      return `${path}.image.source.base64.data: Image does not match the provided media type ${media_type}`;
    const head = Buffer.from(data.slice(0, 32), "base64");
    const oversized =
      data.startsWith(magicNumbers["image/png"]) &&
      head.length === 24 &&
      Math.max(head.readUInt32BE(16), head.readUInt32BE(20)) > 8000;
    return (
      oversized &&
      `${path}.image.source.base64.data: At least one of the image dimensions exceed max allowed size: 8000 pixels`
    );
  },
  "a file exists": ({ block, request }) => {
    const id = "source" in block && isObject(block.source) && block.source.type === "file" && block.source.file_id;
    return isUnknownFile(request.call, "file_", id) && { status: 404, message: `File not found: ${id}` };
  },
  "an error result has content and no status": ({ block, path }) => {
    if (block.type !== "tool_result" || !block.is_error) return;
    if (block.status) return `${path}.tool_result: \`status\` and \`is_error\` cannot both be set`;
    return !block.content?.length && `${path}.tool_result: content cannot be empty if \`is_error\` is true`;
  },
  "search results come back intact": ({ block, path, request }) => {
    const [field, entries] =
      block.type === "text"
        ? ["encrypted_index", block.citations]
        : ["encrypted_content", block.type === "web_search_tool_result" ? block.content : []];
    const damaged = list(entries).some(
      (entry) => /^web_search_result/.test(String(entry.type)) && !searchSeal.open(String(entry[field])),
    );
    return (
      damaged && !request.call.world.options.trusting && `${path}: Invalid \`${field}\` in \`${block.type}\` block`
    );
  },
};

function innerBlocks({ block, role, path }: Request["blocks"][number]) {
  return ofType(blocksIn(block), "text", "image", "document").map((inner, at) => ({
    block: inner,
    role,
    path: `${path}.content.${at}`,
  }));
}

export function checkContent(request: Request): void {
  const { runs, blocks, body } = request;
  const system = body.system.map((block, at) => ({ block, role: "system", path: `system.${at}` }));
  const placed = [...system, ...blocks, ...blocks.flatMap(innerBlocks)];
  const every = blocks.map(({ block }) => block);
  const waits = body.tools.some(({ type }) => type === "wait_20261101");
  const running = new Set(
    waits ? resultIds(ofType(every, "tool_result").filter(({ status }) => status === "running")) : [],
  );
  const resolved = new Set(every.map((block) => "tool_use_id" in block && block.tool_use_id));
  enforce(
    blockRules,
    placed.map(({ block, role, path }) => ({ block, role, path, request })),
  );
  enforce(historyRules, [request]);
  enforce(
    runRules,
    runs.map((run, at) => ({ before: runs[at - 1], after: runs[at + 1], request, running, resolved, ...run })),
  );
}
