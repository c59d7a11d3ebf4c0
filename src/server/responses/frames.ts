import { GatewayError, invalidRequest } from "../../conversation/errors.ts";
import type { JsonObject } from "../../conversation/json.ts";
import { asText } from "../../conversation/loose.ts";

const STREAM_ID = /^[\w.-]{1,256}$/;

/** The lane that a frame names. Undefined is the default lane. */
export function streamIdOf({ stream_id: id }: JsonObject): string | undefined {
  if (id === undefined || id === null) return undefined;
  if (typeof id === "string" && STREAM_ID.test(id)) return id;
  const message = "stream_id must be 1 to 256 letters, digits, underscores, dots or hyphens.";
  throw new GatewayError(400, "invalid_stream_id", message, { param: "stream_id" });
}

/** The HTTP body that a `response.create` stands for. Throws a 400 for any other frame. */
export function readCreateFrame(frame: JsonObject): { body: JsonObject; isWarmUp: boolean } {
  const { type, stream_id: _lane, generate, ...body } = frame;
  if (type !== "response.create") throw unsupportedEvent(asText(type));
  if (body.background) {
    const message = "background: is not supported on a WebSocket. Create a background response over HTTP.";
    throw new GatewayError(400, "unsupported_parameter", message, { param: "background" });
  }
  if (typeof (generate ?? true) !== "boolean") throw invalidRequest("generate", "expected a boolean.");
  body.stream = true;
  return { body, isWarmUp: generate === false };
}

function unsupportedEvent(type: string): GatewayError {
  const message =
    type === "response.cancel"
      ? "response.cancel is not supported on a WebSocket. Close the connection to stop its responses."
      : `The event type ${JSON.stringify(type.slice(0, 100))} is not supported. Send response.create.`;
  return new GatewayError(400, "unsupported_event", message, { param: "type" });
}

export function steeringRefusal({ previous_response_id, input }: JsonObject): JsonObject {
  const message = "A running response cannot be steered. Wait for it to end, then send response.create.";
  return {
    type: "response.steer.failed",
    sequence_number: 0,
    steer: { previous_response_id, input },
    error: { type: "invalid_request_error", code: "steering_not_supported", message },
  };
}
