import type { Call } from "../call.ts";
import { parseShape } from "../refusal.ts";
import { wording } from "./errors.ts";
import { readRequest } from "./request.ts";
import { checkRequest } from "./rules.ts";
import { generateBody } from "./schema.ts";
import { readSignatures } from "./signatures.ts";

export function judge(call: Call, model: string): void {
  const request = readRequest(call, model, parseShape(generateBody, call.record.body, wording));
  checkRequest(request, "generate");
  readSignatures(request);
}
