import { spawn } from "node:child_process";
import { once } from "node:events";
import { tmpdir } from "node:os";
import { text } from "node:stream/consumers";
import { convert } from "../../src/index.ts";
import { builtCli } from "../support/process.ts";

export const converted = (given, options) => JSON.parse(convert(given, options).json);
export const changes = (given, options) =>
  convert(given, options).adjustments.map(({ field, change }) => `${field}: ${change}`);

export const start = (args, env = {}) => spawn(process.execPath, [builtCli(), ...args], { cwd: tmpdir(), env });

export async function dragoman(args, input = "", env = {}) {
  const child = start(args, env);
  child.stdin.on("error", () => {}).end(input);
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { stdout, stderr, status };
}

export const user = (content) => ({ role: "user", content });
export const assistant = (content) => ({ role: "assistant", content });
export const calling = (...ids) => ({
  role: "assistant",
  content: null,
  tool_calls: ids.map((id) => ({
    id,
    type: "function",
    function: { name: "lookup_customer", arguments: '{"email":"ana@example.com"}' },
  })),
});
export const result = (id, content = '{"status": "active"}') => ({ role: "tool", tool_call_id: id, content });
