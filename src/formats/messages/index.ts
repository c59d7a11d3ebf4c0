import type { Codec } from "../codec.ts";
import { writeError } from "./errors.ts";
import { mend } from "./mend.ts";
import { MessagesReader } from "./read-reply.ts";
import { readRequest } from "./read-request.ts";
import { MessagesWriter } from "./write-reply.ts";
import { betas, writeRequest } from "./write-request.ts";

/** Anthropic Messages. */
export const messages: Codec = {
  client: { readRequest, replyWriter: (context, send) => new MessagesWriter(context, send), writeError },
  provider: { writeRequest, betas, replyReader: (reply) => new MessagesReader(reply) },
  mend,
};
