// The providers' rules without the server around them.
import { judge as messages } from "./anthropic/judge.ts";
import { type Call, newRecord, World } from "./call.ts";
import { judge as gemini } from "./gemini/judge.ts";
import { judge as chat } from "./openai/judge-chat.ts";
import { judge as responses } from "./openai/judge-responses.ts";
import type { Format } from "./plan.ts";
import { Refusal } from "./refusal.ts";

interface Submission {
  format: Format;
  model: string;
  body: unknown;
  /** The body as text, for the rules about its size and encoding. */
  raw: string;
  /** A compatible server, such as `deepseek`. */
  dialect?: string;
}

const JUDGES: Record<Format, (call: Call, model: string) => void> = { chat, responses, messages, gemini };

let world: World | undefined;

/** Why the provider would refuse the request, if it would. Signatures and ids are taken on trust. */
export function refusalOf({ format, model, body, raw, dialect }: Submission): Refusal | undefined {
  world ??= new World({ trusting: true });
  const record = newRecord({ dialect, method: "POST", path: "", headers: {} });
  record.raw = raw;
  record.body = body;
  try {
    // No rule looks at the connection.
    JUDGES[format]({ world, record } as Call, model);
    return undefined;
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}
