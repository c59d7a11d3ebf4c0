import type { Call } from "../call.ts";
import { checkBreakpoints } from "./cache.ts";
import { readRequest } from "./request.ts";
import { checkRequest } from "./rules.ts";

export function judge(call: Call): void {
  const request = readRequest(call, "create");
  // Only a body is judged, so it is taken to come with the headers that its fields need.
  request.hasEveryBeta = true;
  checkRequest(request);
  checkBreakpoints(request);
}
