import type { Codec } from "../codec.ts";
import { writeError } from "../openai/errors.ts";
import { mend } from "./mend.ts";
import { ChatReader } from "./read-reply.ts";
import { readRequest } from "./read-request.ts";
import { ChatWriter } from "./write-reply.ts";
import { writeRequest } from "./write-request.ts";

/** OpenAI Chat Completions, and the servers that imitate it. */
export const chat: Codec = {
  client: { readRequest, replyWriter: (context, send) => new ChatWriter(context, send), writeError },
  provider: { writeRequest, replyReader: (reply, request, target) => new ChatReader(reply, request, target) },
  mend,
};
