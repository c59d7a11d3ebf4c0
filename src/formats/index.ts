import type { Format } from "../conversation/format.ts";
import { chat } from "./chat/index.ts";
import type { Codec } from "./codec.ts";
import { gemini } from "./gemini/index.ts";
import { messages } from "./messages/index.ts";
import { responses } from "./responses/index.ts";

export const CODECS: Record<Format, Codec> = { chat, responses, messages, gemini };
