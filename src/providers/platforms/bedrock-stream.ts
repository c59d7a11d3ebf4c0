// Bedrock streams binary frames, each wrapping one of Anthropic's events or an exception.
import { EventStreamCodec } from "@smithy/eventstream-codec";
import { GatewayError } from "../../conversation/errors.ts";
import { parseObject } from "../../conversation/json.ts";
import { asText } from "../../conversation/loose.ts";
import type { ReplyFilter, ReplySink } from "../platform.ts";
import type { ResponseHeaders } from "../provider.ts";
import { inAnthropicEnvelope } from "./claude.ts";

const LENGTH_BYTES = 4;
/** The format's own limits. */
const SMALLEST_FRAME = 16;
const LARGEST_FRAME = 25 * 1024 * 1024;

const EXCEPTION_STATUSES: Record<string, number> = {
  validationException: 400,
  accessDeniedException: 403,
  modelTimeoutException: 408,
  throttlingException: 429,
  serviceUnavailableException: 503,
};

const codec = new EventStreamCodec(textOf, (text) => Buffer.from(text));

export function eventStreamAsSse(headers: ResponseHeaders, sink: ReplySink): ReplyFilter {
  sink.onHeaders(200, { ...headers, "content-type": "text/event-stream", "content-length": undefined });
  let pieces: Buffer[] = [];
  let held = 0;
  let needed = LENGTH_BYTES;
  return {
    push(chunk) {
      pieces.push(chunk);
      held += chunk.length;
      if (held < needed) return;
      let rest = Buffer.concat(pieces, held);
      let events = "";
      try {
        for (needed = bytesNeeded(rest); rest.length >= needed; needed = bytesNeeded(rest)) {
          events += serverSentEvent(rest.subarray(0, needed));
          rest = rest.subarray(needed);
        }
      } catch (cause) {
        throw damaged(cause);
      } finally {
        if (events) sink.onData(Buffer.from(events));
      }
      pieces = [rest];
      held = rest.length;
    },
    finish() {
      if (held > 0) throw damaged(new Error("The stream ends inside a frame."));
    },
  };
}

function bytesNeeded(bytes: Buffer): number {
  if (bytes.length < LENGTH_BYTES) return LENGTH_BYTES;
  const length = bytes.readUInt32BE(0);
  if (length < SMALLEST_FRAME || length > LARGEST_FRAME) throw new Error(`A frame claims ${length} bytes.`);
  return length;
}

function serverSentEvent(frame: Buffer): string {
  const { headers, body } = codec.decode(frame);
  const payload = parseObject(textOf(body)) ?? { message: headers[":error-message"]?.value };
  const failure = headers[":exception-type"] ?? headers[":error-code"];
  if (failure) {
    const error = inAnthropicEnvelope(EXCEPTION_STATUSES[String(failure.value)] ?? 500, payload) ?? payload;
    return `event: error\ndata: ${JSON.stringify(error)}\n\n`;
  }
  if (typeof payload.bytes !== "string") return "";
  const data = Buffer.from(payload.bytes, "base64").toString();
  const name = asText(JSON.parse(data).type);
  // In valid JSON a line break can only be white space.
  return /^\w+$/.test(name) ? `event: ${name}\ndata: ${data.replace(/[\r\n]/g, "")}\n\n` : "";
}

function textOf(bytes: Uint8Array): string {
  return Buffer.from(bytes).toString();
}

function damaged(cause: unknown): GatewayError {
  return new GatewayError(502, "upstream_interrupted", "The provider's event stream is damaged.", { cause });
}
