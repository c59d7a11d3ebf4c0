// Anthropic's tools that the client runs. Their calls are ordinary ones, so any model can be offered them as functions.
import type { FunctionTool } from "../../conversation/request.ts";
import { object, oneOf, text } from "../parameters.ts";

type Description = Pick<FunctionTool, "description" | "parameters">;

const FILE_COMMANDS = ["view", "create", "str_replace", "insert"];
const FILE_PARAMETERS = {
  path: text("The path of the file or folder."),
  view_range: { type: "array", items: { type: "integer" }, description: "For view: the first and last line, from 1." },
  file_text: text("For create: the whole text."),
  old_str: text("For str_replace: text that occurs exactly once."),
  new_str: text("For str_replace: what replaces it."),
  insert_line: { type: "integer", description: "For insert: the line to insert after, or 0." },
  insert_text: text("For insert: the text."),
};

const bash: Description = {
  description: "Runs a command in a bash session that keeps its state between calls.",
  parameters: object(
    { command: text("The command line."), restart: { type: "boolean", description: "Restarts the session instead." } },
    [],
  ),
};

const textEditor: Description = {
  description: "Views, creates and edits text files, and lists folders.",
  parameters: object({ command: oneOf(...FILE_COMMANDS), ...FILE_PARAMETERS }, ["command", "path"]),
};

const memory: Description = {
  description: "Keeps notes that outlast the conversation, as files under /memories. View that folder before a task.",
  parameters: object(
    {
      command: oneOf(...FILE_COMMANDS, "delete", "rename"),
      ...FILE_PARAMETERS,
      old_path: text("For rename: the present path."),
      new_path: text("For rename: the new path."),
    },
    ["command"],
  ),
};

/** By the tool's `type`. Other versions take other parameters. */
export const BUILT_IN_TOOLS = new Map([
  ["bash_20241022", bash],
  ["bash_20250124", bash],
  ["text_editor_20250728", textEditor],
  ["memory_20250818", memory],
]);
