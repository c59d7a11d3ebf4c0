import { isUnknownFile } from "../files.ts";
import { propertiesOf, type SchemaNode, subschemas } from "../json-schema.ts";
import { enforce, type Rules } from "../refusal.ts";
import { firstRepeated, isObject, list } from "../values.ts";
import { callsIn, type Request, responsesIn, type Step } from "./request.ts";
import type { Declaration, Part } from "./schema.ts";

const field = (path: string, problem: string) => `* GenerateContentRequest.${path}: ${problem}`;
const dataFields = [
  "text",
  "inlineData",
  "fileData",
  "functionCall",
  "functionResponse",
  "executableCode",
  "codeExecutionResult",
  "toolCall",
  "toolResponse",
];
const beforeThree = ({ model }: Request) => model.generation > 0 && model.generation < 3;

const settingRules: Rules<Request> = {
  "thinking has a level or a budget": ({ config: { thinkingConfig: thinking } }) =>
    thinking?.thinkingLevel &&
    thinking.thinkingBudget !== undefined &&
    "You can only set only one of thinking budget and thinking level.",
  "the model has the thinking level": ({ config, model }) => {
    const level = config.thinkingConfig?.thinkingLevel;
    return (
      level &&
      !level.endsWith("UNSPECIFIED") &&
      !model.levels.includes(level) &&
      `Thinking level ${level} is not supported for this model. Please retry with other thinking level.`
    );
  },
  "the model takes the thinking budget": ({ config, model, vertex }) => {
    const budget = config.thinkingConfig?.thinkingBudget;
    const [lowest, highest] = model.budget;
    if (budget === undefined) return;
    if (vertex && model.generation === 4) return "Thinking budget is not supported for this model.";
    if (budget === 0 && lowest > 0) return "Budget 0 is invalid. This model only works in thinking mode.";
    return (
      budget !== -1 &&
      (budget < lowest || budget > highest) &&
      `The thinking budget ${budget} is invalid. Please choose a value between ${lowest} and ${highest}.`
    );
  },
  "newer models have no penalties": ({ config, model, vertex }) =>
    model.generation >= (vertex ? 4 : 2.5) &&
    Boolean(config.presencePenalty || config.frequencyPenalty) &&
    "Penalty is not enabled for this model",
  "Gemini 4 has one candidate": ({ config, model }) =>
    model.generation === 4 && (config.candidateCount ?? 1) > 1 && "Multiple candidates is not enabled for this model",
  "there are at most five stop sequences": ({ config }) =>
    list(config.stopSequences).length > 5 &&
    field("generation_config.stop_sequences", "the number of stop_sequences must not exceed 5."),
  "a safety category is listed once": ({ body }) =>
    firstRepeated(list(body.safetySettings).map(({ category }) => category)) &&
    field("safety_settings", "must not contain more than one setting for a category."),
  "there is one response schema, with its MIME type": ({
    config: { responseSchema, responseJsonSchema, responseMimeType = "text/plain" },
  }) => {
    if (responseSchema && responseJsonSchema)
      return "response_schema must not be set when response_json_schema is set.";
    return (
      Boolean(responseSchema ?? responseJsonSchema) &&
      !/^(application\/json|text\/x\.enum)$/.test(responseMimeType) &&
      `Response schema with a response mime type: '${responseMimeType}' is unsupported`
    );
  },
  "cached content brings its own instruction and tools": ({ body }) =>
    body.cachedContent &&
    (body.systemInstruction ?? body.tools ?? body.toolConfig) &&
    "CachedContent can not be used with GenerateContent request setting system_instruction, tools or tool_config.",
  "cached content excludes cache control": ({ body }) =>
    body.cachedContent &&
    body.cacheControl &&
    body.cacheControl.mode !== "OFF" &&
    "cached_content can not be used with cache_control.",
  "function names are unique": ({ declarations }) => {
    const name = firstRepeated(declarations.map((declaration) => declaration.name));
    return name && `Duplicate function declaration found: ${name}`;
  },
  "the calling mode fits the declarations": ({ body, declarations }) => {
    const { mode = "AUTO", allowedFunctionNames: allowed = [] } = body.toolConfig?.functionCallingConfig ?? {};
    if (mode === "ANY" && declarations.length === 0)
      return "Function calling config is set without function_declarations.";
    if (allowed.length > 0 && mode !== "ANY" && mode !== "VALIDATED")
      return "Please set allowed_function_names only when function calling mode is ANY.";
    const declared = new Set(declarations.map(({ name }) => name));
    return (
      allowed.some((name) => !declared.has(name)) &&
      "`allowed_function_names` should be a subset of the provided `function_declarations`."
    );
  },
  "before Gemini 3, functions stand alone": (request) => {
    if (!beforeThree(request) || request.declarations.length === 0) return;
    if (request.config.responseMimeType === "application/json")
      return "Function calling with a response mime type: 'application/json' is unsupported";
    return (
      list(request.whole.tools).some((tool) => tool.googleSearch) && "Tool use with function calling is unsupported"
    );
  },
};

const historyRules: Rules<Request> = {
  "there are contents": ({ body }) => !body.contents?.length && field("contents", "contents is not specified"),
  "the history ends with the user": ({ model, steps }) =>
    model.refusesPrefill && steps.at(-1)?.role === "model" && "Requests ending with a model turn are not supported.",
  "a content has parts": ({ body }) => {
    const index = list(body.contents).findIndex(({ parts }) => !parts?.length);
    return index >= 0 && field(`contents[${index}].parts`, "contents.parts must not be empty.");
  },
};

const stepRules: Rules<{ step: Step; before?: Step; after?: Step; request: Request }> = {
  "a role is user or model": ({ step }) =>
    step.role !== "user" && step.role !== "model" && "Please use a valid role: user, model.",
  "calls are the model's and responses the user's": ({ step }) =>
    (step.role === "model" ? responsesIn(step) : callsIn(step)).length > 0 &&
    "Function calls and function responses must be in separate model and user turns.",
  "calls follow a user turn": ({ step, before }) =>
    callsIn(step).length > 0 &&
    !before &&
    "Please ensure that function call turn comes immediately after a user turn or after a function response turn.",
  "every call is answered in the next content": ({ step, after }) =>
    callsIn(step).length > 0 &&
    callsIn(step).length !== responsesIn(after).length &&
    "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.",
  "responses follow calls": ({ step, before }) =>
    responsesIn(step).length > 0 &&
    callsIn(before).length === 0 &&
    "Please ensure that function response turn comes immediately after a function call turn.",
  "Gemini 4's responses match their calls": ({ step, before, request }) => {
    const calls = callsIn(before);
    const matches = responsesIn(step).every(({ id, name }, at) => id === calls[at]?.id && name === calls[at]?.name);
    return (
      request.model.generation === 4 &&
      !matches &&
      "Function responses must match the preceding function calls by id, name and order."
    );
  },
  "on Vertex, a user's text is not empty": ({ step, request }) =>
    request.vertex &&
    step.role === "user" &&
    step.parts.some(({ text }) => text === "") &&
    "Model input cannot be empty.",
  "on Vertex, responses have a content to themselves": ({ step, request }) =>
    request.vertex &&
    responsesIn(step).length > 0 &&
    step.parts.some(({ text }) => text) &&
    "Function response parts must not be mixed with text parts.",
};

function pointers(value: unknown): unknown[] {
  if (Array.isArray(value)) return value.flatMap(pointers);
  return isObject(value) ? [...list(value.$ref), ...Object.values(value).flatMap(pointers)] : [];
}

const partRules: Rules<{ part: Part; path: string; request: Request }> = {
  "a part has one kind of data": ({ part, path }) =>
    dataFields.filter((name) => name in part).length !== 1 &&
    field(`${path}.data`, "required oneof field 'data' must have one initialized field"),
  "calls and responses are named": ({ part: { functionCall, functionResponse }, path }) =>
    (functionCall ?? functionResponse) &&
    !(functionCall ?? functionResponse)?.name &&
    field(`${path}.function_${functionCall ? "call" : "response"}.name`, "Name cannot be empty."),
  "inline data has a MIME type": ({ part }) =>
    part.inlineData &&
    !part.inlineData.mimeType &&
    "Unable to submit request because it must have a mimeType parameter in inlineData.",
  "media inside a response needs Gemini 3": ({ part, request }) =>
    beforeThree(request) &&
    list(part.functionResponse?.parts).length > 0 &&
    "Multimodal function responses are not supported for this model.",
  "a $ref in a response names one of its parts": ({ part: { functionResponse: result }, request }) => {
    const names = new Set<unknown>(list(result?.parts).map((part) => (part.inlineData ?? part.fileData)?.displayName));
    const dangling = pointers(result?.response).filter((name) => !names.has(name));
    return (
      request.model.generation >= 3 &&
      dangling.length > 0 &&
      `The referenced name \`${dangling[0]}\` in function_response.response does not match to a display_name in the function_response.parts.`
    );
  },
  "a file exists": ({ part, request }) => {
    const name = part.fileData?.fileUri?.match(/(?:^|\/v1\w*\/)(files\/[^/]+)$/)?.[1];
    return isUnknownFile(request.call, "files/", name) && fileDenied(String(name));
  },
};

export function fileDenied(name: string) {
  return {
    status: 403,
    message: `You do not have permission to access the File ${name.slice("files/".length)} or it may not exist.`,
  };
}

const declarationRules: Rules<Declaration & { path: string }> = {
  "a function name is plain": ({ name = "", path }) =>
    !/^[A-Za-z_][A-Za-z0-9_.:-]{0,127}$/.test(name) &&
    field(
      `${path}.name`,
      "Invalid function name. Must start with a letter or an underscore. Must be alphameric (a-z, A-Z, 0-9), underscores (_), dots (.), colons (:), or dashes (-), with a maximum length of 128.",
    ),
  "a function has one schema": ({ parameters, parametersJsonSchema, path }) =>
    parameters &&
    parametersJsonSchema !== undefined &&
    field(path, "parameters_json_schema must not be set when parameters is set."),
  "a JSON Schema's $ref stands alone": ({ parametersJsonSchema, path }) =>
    [...subschemas(parametersJsonSchema)].some(
      ({ node }) => node.$ref && Object.keys(node).some((key) => !key.startsWith("$")),
    ) && field(`${path}.parameters_json_schema`, "a schema with $ref may only have other fields that start with $."),
};

const openApiRules: Rules<SchemaNode> = {
  "an array has items": ({ node, path }) =>
    node.type === "array" && !node.items && field(`${path.join(".")}.items`, "missing field."),
  "an enum is of strings": ({ node, path }) =>
    Boolean(node.enum) && node.type !== "string" && field(`${path.join(".")}.enum`, "only allowed for STRING type"),
  "required properties are defined": ({ node, path }) =>
    list(node.required).some((name) => !(String(name) in propertiesOf(node))) &&
    field(`${path.join(".")}.required`, "property is not defined"),
};

export function checkRequest(request: Request, purpose: "generate" | "count"): void {
  const { steps, config } = request;
  const declarations = request.declarations.map((each, at) => ({
    ...each,
    path: `tools[0].function_declarations[${at}]`,
  }));
  enforce(settingRules, [request]);
  enforce(declarationRules, declarations);
  for (const { parameters, path } of declarations) enforce(openApiRules, subschemas(parameters, [path, "parameters"]));
  enforce(openApiRules, subschemas(config.responseSchema, ["generation_config.response_schema"]));
  enforce(
    partRules,
    steps.flatMap(({ parts, index }) =>
      parts.map((part, at) => ({ part, path: `contents[${index}].parts[${at}]`, request })),
    ),
  );
  if (purpose === "count") return;
  enforce(historyRules, [request]);
  enforce(
    stepRules,
    steps.map((step, at) => ({ step, before: steps[at - 1], after: steps[at + 1], request })),
  );
}
