import type { Call } from "../call.ts";
import { readChatRequest } from "./chat-request.ts";
import { checkChatRequest } from "./chat-rules.ts";
import { dialectOf } from "./dialects.ts";

export function judge(call: Call): void {
  const dialect = dialectOf(call);
  checkChatRequest(readChatRequest(call, dialect), dialect);
}
