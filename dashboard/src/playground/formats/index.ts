import type { Format } from "../../../../src/conversation/format.ts";
import { chat } from "./chat.ts";
import type { ClientFormat } from "./format.ts";
import { gemini } from "./gemini.ts";
import { messages } from "./messages.ts";
import { responses } from "./responses.ts";

export const CLIENTS: Record<Format, ClientFormat> = { chat, responses, messages, gemini };
