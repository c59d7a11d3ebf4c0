import type { Codec } from "../codec.ts";
import { writeError } from "../openai/errors.ts";
import { mend } from "./mend.ts";
import { ResponsesReader } from "./read-reply.ts";
import { readRequest } from "./read-request.ts";
import { ResponsesWriter } from "./write-reply.ts";
import { writeRequest } from "./write-request.ts";

/** OpenAI Responses, without stored state: src/state resolves that before a request is read. */
export const responses: Codec = {
  client: { readRequest, replyWriter: (context, send) => new ResponsesWriter(context, send), writeError },
  provider: { writeRequest, replyReader: (reply) => new ResponsesReader(reply) },
  mend,
};
