import { enforce, type Rules } from "../refusal.ts";
import { firstRepeated, list, ofType } from "../values.ts";
import { checkSettings, unknownFile } from "./common.ts";
import { contentSeal, itemNotFound, type ResponsesRequest, storedItems } from "./responses-request.ts";
import type { Item } from "./responses-schema.ts";

const idPrefixes: Record<string, string> = {
  message: "msg",
  reasoning: "rs",
  function_call: "fc",
  custom_tool_call: "ctc",
};
const aboutInput = (message: string) => ({ message, param: "input" });
const inWords = (type: string) => type.replaceAll("_", " ");

function partsOf(item: Item) {
  const content = item.type === "message" ? item.content : "output" in item && item.output;
  return Array.isArray(content) ? content : [];
}

const requestRules: Rules<ResponsesRequest> = {
  "saved prompts are gone": ({ body }) =>
    Boolean(body.prompt) && {
      message: "Saved prompts are no longer supported.",
      param: "prompt",
      code: "saved_prompts_deprecated",
    },
  "a conversation exists, and stands alone": ({ body, call }) => {
    if (!body.conversation) return;
    if (body.previous_response_id)
      return {
        message: "Mutually exclusive parameters: 'previous_response_id' and 'conversation'.",
        code: "mutually_exclusive_parameters",
      };
    return !call.world.options.trusting && { status: 404, message: "Conversation not found.", param: "conversation" };
  },
  "there is input": ({ body, input }) =>
    input.length === 0 &&
    !body.previous_response_id &&
    !body.conversation && {
      message: `One of "input" or "previous_response_id" or 'prompt' or 'conversation_id' must be provided.`,
      code: "missing_required_parameter",
    },
  "item ids are unique": ({ history }) => {
    const id = firstRepeated(history.flatMap((item) => item.id ?? []));
    return (
      id && aboutInput(`Duplicate item found with id ${id}. Remove duplicate items from your input and try again.`)
    );
  },
  "a required tool is declared": ({ prompt, tools }) =>
    prompt.toolChoice === "required" &&
    tools.length === 0 && {
      message: "Tool choice 'required' must be specified with 'tools' parameter.",
      param: "tool_choice",
    },
  "an output has its call": ({ history, call, body }) => {
    if (call.world.options.trusting && (body.previous_response_id || body.conversation)) return;
    const made = new Set<string>();
    for (const item of history) {
      if (item.type === "function_call" || item.type === "custom_tool_call")
        made.add(`${item.type}_output ${item.call_id}`);
      else if ("output" in item && !made.has(`${item.type} ${item.call_id}`))
        return aboutInput(`No tool call found for ${inWords(item.type)} with call_id ${item.call_id}.`);
    }
  },
  "a call has its output": ({ history }) => {
    const answered = new Set(
      ofType(history, "function_call_output", "custom_tool_call_output").map((item) => item.call_id),
    );
    const open = ofType(history, "function_call", "custom_tool_call").find(
      (item) => !item.async && !answered.has(item.call_id),
    );
    return open && aboutInput(`No tool output found for ${inWords(open.type)} ${open.call_id}.`);
  },
};

const itemRules: Rules<{ item: Item; next?: Item; path: string; request: ResponsesRequest }> = {
  "an id has its type's prefix": ({ item: { id, type }, path }) =>
    typeof id === "string" &&
    !id.startsWith(idPrefixes[type] ?? "") && {
      message: `Invalid '${path}.id': '${id}'. Expected an ID that begins with '${idPrefixes[type]}'.`,
      param: `${path}.id`,
      code: "invalid_id_prefix",
    },
  "parts suit their role": ({ item, path }) => {
    if (item.type !== "message") return;
    const spoken = item.role === "assistant";
    const wrong = partsOf(item).find(({ type }) => type.startsWith("input_") === spoken);
    const supported = spoken ? "'output_text' and 'refusal'" : "'input_text', 'input_image' and 'input_file'";
    return (
      wrong && {
        message: `Invalid value: '${wrong.type}'. Supported values are: ${supported}.`,
        param: `${path}.content`,
        code: "invalid_value",
      }
    );
  },
  "a file exists": ({ item, request }) =>
    partsOf(item)
      .map((part) => "file_id" in part && unknownFile(request.call, part.file_id, "input"))
      .find(Boolean),
  "an inline file is a named data URL": ({ item, path }) =>
    partsOf(item).some(
      (part) =>
        part.type === "input_file" &&
        part.file_data &&
        !(part.filename && /^data:(?!audio|video)/.test(part.file_data)),
    ) && {
      message: `Invalid file data: '${path}'. Expected a filename and a base64-encoded data URL with a valid file MIME type.`,
      param: path,
      code: "invalid_value",
    },
  "encrypted content is genuine": ({ item, request: { call } }) => {
    if ((item.type !== "reasoning" && item.type !== "compaction") || typeof item.encrypted_content !== "string") return;
    const claims = contentSeal.verify(call, item.encrypted_content);
    if (call.world.options.trusting || (claims && claims.id === (item.id ?? claims.id))) return;
    const reason = claims ? "item_id did not match the target item id" : "could not be decrypted or parsed";
    return {
      message: `The encrypted content for item ${item.id} could not be verified. Reason: Encrypted content ${reason}.`,
      code: "invalid_encrypted_content",
    };
  },
  "reasoning without its content is stored": ({ item, request: { call } }) =>
    item.type === "reasoning" &&
    item.id &&
    !item.encrypted_content &&
    !call.world.options.trusting &&
    !storedItems(call).has(item.id) &&
    itemNotFound(item.id),
  "reasoning has no raw text": ({ item, path, request }) =>
    item.type === "reasoning" &&
    !request.model.lenient &&
    list(item.content).length > 0 && {
      message: `Invalid '${path}.content': array too long. Expected an array with maximum length 0.`,
      param: `${path}.content`,
      code: "array_above_max_length",
    },
  "reasoning is followed by what it led to": ({ item, next }) =>
    item.type === "reasoning" &&
    (!next || "output" in next || (next.type === "message" && next.role !== "assistant")) &&
    aboutInput(`Item '${item.id}' of type 'reasoning' was provided without its required following item.`),
  "a compaction trigger comes last": ({ item, next }) =>
    item.type === "compaction_trigger" &&
    next &&
    aboutInput("A 'compaction_trigger' item must be the final input item."),
};

export function checkResponsesRequest(request: ResponsesRequest): void {
  const { input } = request;
  checkSettings(request);
  enforce(
    itemRules,
    input.map((item, at) => ({ item, next: input[at + 1], path: `input[${at}]`, request })),
  );
  enforce(requestRules, [request]);
}
