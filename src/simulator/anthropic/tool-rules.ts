import { isOpenObject, isRecursive, optionalProperties, propertiesOf, subschemas } from "../json-schema.ts";
import { enforce, type Rules } from "../refusal.ts";
import { firstRepeated, isObject, type JsonObject, list } from "../values.ts";
import { type CustomTool, isCustom, type Request } from "./request.ts";

const jsonTypes = /^(object|array|string|number|integer|boolean|null)$/;
const formats = /^(date-time|time|date|duration|email|hostname|uri|ipv4|ipv6|uuid)$/;
const unenforceable = /^(minimum|maximum|exclusiveM.*|multipleOf|m..Length|maxItems|uniqueItems|contains|oneOf|not)$/;
const standard =
  /^(\$.*|type|properties|required|additionalProperties|items|enum|const|anyOf|allOf|definitions|title|description|default|examples|format|pattern|minItems|deprecated|readOnly|writeOnly)$/;

const toolsetRules: Rules<Request> = {
  "tool names are unique": ({ body }) =>
    firstRepeated(body.tools.map(({ name }) => name)) && "tools: Tool names must be unique.",
  "some tool is not deferred": ({ body: { tools } }) =>
    tools.length > 0 &&
    tools.every((tool) => tool.defer_loading) &&
    "At least one tool must have defer_loading=false. All tools cannot be deferred.",
  "a search has one domain list": ({ body }) =>
    body.tools.some((tool) => "allowed_domains" in tool && tool.allowed_domains && tool.blocked_domains) &&
    "tools: Cannot specify both `allowed_domains` and `blocked_domains`.",
  "the model can be forced to call a tool": ({ forcesTool, model }) =>
    forcesTool && !model.forcedTools && 'tool_choice: type "tool" and "any" are not supported for this model.',
  "budget thinking forces no tool": ({ forcesTool, mode }) =>
    forcesTool && mode === "enabled" && "Thinking may not be enabled when tool_choice forces tool use.",
  "a forced tool is declared": ({ forcesTool, body: { tools, tool_choice: choice } }) => {
    if (choice?.type === "tool")
      return !tools.some(({ name }) => name === choice.name) && `Tool '${choice.name}' not found in provided tools`;
    return forcesTool && tools.length === 0 && "tool_choice.any may only be specified while providing tools";
  },
  "strict schemas are few and simple": ({ customTools, outputSchema }) => {
    if (customTools.length === 0 && !outputSchema) return;
    const strict = customTools.filter((tool) => tool.strict).map((tool) => tool.input_schema);
    const nodes = [...strict, outputSchema].flatMap((schema) => [...subschemas(schema)]);
    if (strict.length > 20)
      return `Too many strict tools (${strict.length}). The maximum number of strict tools supported is 20.`;
    const optional = nodes.flatMap(({ node }) => optionalProperties(node)).length;
    if (optional > 24)
      return `Schemas contains too many optional parameters (${optional}), which would make grammar compilation inefficient (limit: 24).`;
    const unions = nodes.filter(({ node }) => node.anyOf || Array.isArray(node.type)).length;
    return unions > 16 && `Schemas contains too many parameters with union types (${unions}) (limit: 16).`;
  },
};

const toolRules: Rules<CustomTool & { path: string }> = {
  "a schema has no combinator at its root": ({ input_schema: schema, path }) =>
    Boolean(schema.oneOf ?? schema.allOf ?? schema.anyOf) &&
    `${path}.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level`,
  "property keys are plain": ({ input_schema, path }) =>
    Object.keys(propertiesOf(input_schema)).some((key) => !/^[a-zA-Z0-9_.-]{1,64}$/.test(key)) &&
    `${path}.input_schema.properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'`,
  "a schema is valid JSON Schema": ({ input_schema, path }) =>
    [...subschemas(input_schema)].some(
      ({ node }) =>
        list(node.type).some((type) => !jsonTypes.test(String(type))) ||
        !Array.isArray(node.required ?? []) ||
        Object.entries(node).some(
          ([key, value]) => /^(exclusiveM|m(in|ax)(imum|Items|Length))/.test(key) && typeof value !== "number",
        ),
    ) && `${path}.input_schema: JSON schema is invalid. It must match JSON Schema draft 2020-12.`,
  "examples have the required properties": ({ input_examples, input_schema, path }) =>
    input_examples?.some((example) => list(input_schema.required).some((key) => !(String(key) in example))) &&
    `${path}.input_examples: Example does not match the tool's input_schema`,
};

const strictRules: Rules<{ node: JsonObject; root: JsonObject; path: string; request: Request }> = {
  "strict objects are closed": ({ node, path }) =>
    isOpenObject(node) && `${path}: For 'object' type, 'additionalProperties' must be explicitly set to false`,
  "strict schemas do not recurse": ({ node, root, path }) =>
    node === root &&
    isRecursive(root) &&
    `${path}: Circular reference detected in schema definitions. Recursive schemas are not supported.`,
  "strict references are local and stand alone": ({ node, path }) =>
    (!String(node.$ref ?? "#").startsWith("#") || list(node.allOf).some((branch) => isObject(branch) && branch.$ref)) &&
    `${path}: External references, and 'allOf' with '$ref', are not supported`,
  "strict schemas use only enforceable keywords": ({ node, path, request }) => {
    const unsupported = Object.entries(node).find(
      ([key, value]) =>
        unenforceable.test(key) ||
        (request.model.standardKeywordsOnly && !standard.test(key)) ||
        (key === "minItems" && Number(value) > 1) ||
        (key === "format" && !formats.test(String(value))) ||
        (key === "pattern" && /\(\?<?[=!]|\\[1-9bB]/.test(String(value))) ||
        (key === "enum" && list(value).some((option) => typeof option === "object" && option !== null)) ||
        (key === "anyOf" && (node.type ?? node.properties)),
    );
    return unsupported && `${path}: For '${node.type ?? "any"}' type, property '${unsupported[0]}' is not supported`;
  },
};

export function checkTools(request: Request): void {
  const tools = request.body.tools.flatMap((tool, at) =>
    isCustom(tool) ? { path: `tools.${at}.custom`, ...tool } : [],
  );
  const checkStrict = (root: JsonObject, path: string) =>
    enforce(
      strictRules,
      [...subschemas(root)].map(({ node }) => ({ node, root, path, request })),
    );
  enforce(toolRules, tools);
  for (const { strict, input_schema, path } of tools) if (strict) checkStrict(input_schema, path);
  if (request.outputSchema) checkStrict(request.outputSchema, "output_config.format.schema");
  enforce(toolsetRules, [request]);
}
