import type { Codec } from "../codec.ts";
import { writeError } from "./errors.ts";
import { mend } from "./mend.ts";
import { GeminiReader } from "./read-reply.ts";
import { readRequest } from "./read-request.ts";
import { GeminiWriter } from "./write-reply.ts";
import { writeRequest } from "./write-request.ts";

/** Gemini generateContent. */
export const gemini: Codec = {
  client: { readRequest, replyWriter: (context, send) => new GeminiWriter(context, send), writeError },
  provider: { writeRequest, replyReader: (reply, request) => new GeminiReader(reply, request) },
  mend,
};
