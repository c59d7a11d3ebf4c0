// The providers' rules without the server around them.
import { checkBreakpoints } from "./anthropic/cache.ts";
import { readRequest as readMessages } from "./anthropic/request.ts";
import { checkRequest as checkMessages } from "./anthropic/rules.ts";
import { type Call, newRecord, World } from "./call.ts";
import { wording } from "./gemini/errors.ts";
import { readRequest as readGemini } from "./gemini/request.ts";
import { checkRequest as checkGemini } from "./gemini/rules.ts";
import { generateBody } from "./gemini/schema.ts";
import { readSignatures } from "./gemini/signatures.ts";
import { readChatRequest } from "./openai/chat-request.ts";
import { checkChatRequest } from "./openai/chat-rules.ts";
import { dialectOf } from "./openai/dialects.ts";
import { readResponsesRequest } from "./openai/responses-request.ts";
import { checkResponsesRequest } from "./openai/responses-rules.ts";
import type { Format } from "./plan.ts";
import { parseShape, Refusal } from "./refusal.ts";

interface Submission {
  format: Format;
  model: string;
  body: unknown;
  /** The body as text, for the rules about its size and encoding. */
  raw: string;
  /** A compatible server, such as `deepseek`. */
  dialect?: string;
}

const CHECKS: Record<Format, (call: Call, model: string) => void> = {
  chat: (call) => checkChatRequest(readChatRequest(call, dialectOf(call)), dialectOf(call)),
  responses: (call) => checkResponsesRequest(readResponsesRequest(call)),
  messages(call) {
    // Only a body is judged, so it is taken to come with the headers that its fields need.
    const request = { ...readMessages(call, "create"), hasEveryBeta: true };
    checkMessages(request);
    checkBreakpoints(request);
  },
  gemini(call, model) {
    const request = readGemini(call, model, parseShape(generateBody, call.record.body, wording));
    checkGemini(request, "generate");
    readSignatures(request);
  },
};

let world: World | undefined;

/** Why the provider would refuse the request, if it would. Signatures and ids are taken on trust. */
export function refusalOf({ format, model, body, raw, dialect }: Submission): Refusal | undefined {
  world ??= new World({ trusting: true });
  const record = newRecord({ dialect, method: "POST", path: "", headers: {} });
  record.raw = raw;
  record.body = body;
  try {
    // No rule looks at the connection.
    CHECKS[format]({ world, record } as Call, model);
    return undefined;
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}
