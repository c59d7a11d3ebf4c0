// OpenAI's tools that the client runs. Their shapes are fixed, so any model can be offered them as functions.
import type { JsonObject } from "../../conversation/json.ts";
import { object, oneOf, text, texts } from "../parameters.ts";

export interface BuiltInTool {
  /** The tool's `type`, which is also the function's name. */
  name: string;
  callType: string;
  outputType: string;
  /** The member of the call item that holds the function's input. */
  inputField: string;
  idPrefix: string;
  description: string;
  parameters: JsonObject;
  /** Members that every call item has. */
  constants?: JsonObject;
}

const BUILT_IN_TOOLS: readonly BuiltInTool[] = [
  {
    name: "tool_search",
    callType: "tool_search_call",
    outputType: "tool_search_output",
    inputField: "arguments",
    idPrefix: "tsc",
    description: "Finds further tools.",
    parameters: object({ query: text("What the tool should do.") }, ["query"]),
    constants: { execution: "client" },
  },
  {
    name: "apply_patch",
    callType: "apply_patch_call",
    outputType: "apply_patch_call_output",
    inputField: "operation",
    idPrefix: "apc",
    description: "Creates, updates or deletes one file.",
    parameters: object(
      {
        type: oneOf("create_file", "update_file", "delete_file"),
        path: text("The file's path."),
        diff: text(
          "Left out to delete. To create, every line of the file with + before it. To update, hunks that each begin " +
            "with a line @@, then context lines with a space before them, removed lines with -, and added lines with +.",
        ),
      },
      ["type", "path"],
    ),
  },
  {
    name: "shell",
    callType: "shell_call",
    outputType: "shell_call_output",
    inputField: "action",
    idPrefix: "sh",
    description: "Runs shell commands, one after another.",
    parameters: object({ commands: texts("The command lines."), timeout_ms: { type: "integer" } }, ["commands"]),
  },
  {
    name: "local_shell",
    callType: "local_shell_call",
    outputType: "local_shell_call_output",
    inputField: "action",
    idPrefix: "lsh",
    description: "Runs one program.",
    parameters: object(
      {
        type: oneOf("exec"),
        command: texts("The program and its arguments."),
        working_directory: text("Where to run it."),
        timeout_ms: { type: "integer" },
      },
      ["type", "command"],
    ),
  },
];

export function builtInBy(key: "name" | "callType" | "outputType", value: unknown): BuiltInTool | undefined {
  return BUILT_IN_TOOLS.find((tool) => tool[key] === value);
}
