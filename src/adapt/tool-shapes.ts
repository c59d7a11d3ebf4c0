// A tool that the provider cannot take as declared is offered in another shape, and its calls are changed back.
import type { Dialect } from "../catalog/dialect.ts";
import { isObject, type JsonObject, parseObject, stringifyJson } from "../conversation/json.ts";
import { asList, asObject, asText } from "../conversation/loose.ts";
import type { FreeformTool, FunctionTool, Tool } from "../conversation/request.ts";
import { mapSchema } from "../conversation/schema.ts";
import type { Fitting } from "./fitting.ts";
import { safeName } from "./names.ts";
import { wrapSchema } from "./strict-schemas.ts";

/** Converts a call's input between what the client declared and what the model was offered. */
export interface InputShape {
  toModel(input: string): string;
  toClient(input: string): string;
}

export const FREEFORM: InputShape = {
  toModel: (input) => JSON.stringify({ input }),
  toClient(input) {
    const given = parseObject(input)?.input;
    return typeof given === "string" ? given : input;
  },
};

const WRAPPED: InputShape = {
  toModel: (input) => `{"input":${input}}`,
  toClient(input) {
    const given = parseObject(input)?.input;
    return given === undefined ? input : stringifyJson(given);
  },
};

const PLAIN_PROPERTY = /^[\w.-]{1,64}$/;

export function reshapeTool(tool: Tool, fitting: Fitting): { tool: Tool; shape?: InputShape } {
  const { dialect } = fitting.target;
  if (tool.type === "function") return reshapeFunction(tool, dialect);
  return dialect.freeformTools ? { tool } : { tool: asFunction(tool, fitting), shape: FREEFORM };
}

function asFunction({ grammar, ...tool }: FreeformTool, { adjustments }: Fitting): FunctionTool {
  if (grammar) adjustments.hint("tools.format", "the grammar is described and not enforced");
  const rules = grammar ? ` It must match this ${grammar.syntax} grammar:\n${grammar.definition}` : "";
  const input = { type: "string", description: `The tool's whole input, as plain text.${rules}` };
  return {
    ...tool,
    type: "function",
    parameters: { type: "object", properties: { input }, required: ["input"], additionalProperties: false },
  };
}

function reshapeFunction(tool: FunctionTool, dialect: Dialect): { tool: Tool; shape?: InputShape } {
  const schema = tool.parameters;
  if (!schema) return { tool };
  if (dialect.schemas !== "any" && (schema.anyOf || schema.oneOf || schema.allOf || schema.$ref)) {
    return { tool: { ...tool, parameters: wrapSchema(schema, "input") }, shape: WRAPPED };
  }
  const isBare = schema.type !== "object" || (dialect.schemas === "openai" && !schema.properties);
  const parameters = isBare ? { properties: {}, ...schema, type: "object" } : schema;
  if (
    dialect.schemas === "anthropic" &&
    Object.keys(asObject(schema.properties)).some((name) => !PLAIN_PROPERTY.test(name))
  ) {
    return renameProperties(tool, parameters);
  }
  return { tool: isBare ? { ...tool, parameters } : tool };
}

function renameProperties(tool: FunctionTool, schema: JsonObject): { tool: Tool; shape: InputShape } {
  const toModel = new Map<string, string>();
  const toClient = new Map<string, string>();
  const rename = (name: string) => {
    if (PLAIN_PROPERTY.test(name)) return name;
    const plain = safeName(name);
    toModel.set(name, plain);
    toClient.set(plain, name);
    return plain;
  };
  const parameters = mapSchema(schema, (node) => {
    if (!node.properties) return node;
    const properties = Object.fromEntries(
      Object.entries(asObject(node.properties)).map(([name, child]) => [rename(name), child]),
    );
    return node.required
      ? { ...node, properties, required: asList(node.required).map(asText).map(rename) }
      : { ...node, properties };
  });
  const using = (names: Map<string, string>) => (input: string) => {
    const given = parseObject(input);
    return given ? stringifyJson(renameMembers(given, names)) : input;
  };
  return { tool: { ...tool, parameters }, shape: { toModel: using(toModel), toClient: using(toClient) } };
}

function renameMembers(value: unknown, names: Map<string, string>): unknown {
  if (Array.isArray(value)) return value.map((item) => renameMembers(item, names));
  if (!isObject(value)) return value;
  const members = Object.entries(value).map(([name, member]) => [
    names.get(name) ?? name,
    renameMembers(member, names),
  ]);
  return Object.fromEntries(members);
}
