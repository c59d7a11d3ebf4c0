import type { Call } from "../call.ts";
import { readResponsesRequest } from "./responses-request.ts";
import { checkResponsesRequest } from "./responses-rules.ts";

export function judge(call: Call): void {
  checkResponsesRequest(readResponsesRequest(call));
}
