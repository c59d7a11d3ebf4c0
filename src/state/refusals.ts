// Another key's id gets the same answer as one that never existed.
import { GatewayError } from "../conversation/errors.ts";

const quoted = (id: string) => `'${id.slice(0, 100)}'`;

export function notFound(what: "Response" | "Conversation" | "Item", id: string, param?: string): GatewayError {
  const causes = "It may have been deleted, have expired, or never have been stored.";
  return new GatewayError(404, "not_found", `${what} with id ${quoted(id)} not found. ${causes}`, { param });
}

export function previousNotFound(id: string): GatewayError {
  const message = `Previous response with id ${quoted(id)} not found. Send the whole history as input, without previous_response_id.`;
  return new GatewayError(400, "previous_response_not_found", message, { param: "previous_response_id" });
}
