import { type DestinationStream, destination, type Logger, pino } from "pino";
import { formatUsd } from "../catalog/pricing.ts";
import { totalInput } from "../conversation/usage.ts";
import type { Settled } from "../exchange/gateway.ts";

/** Lines past this are dropped, so that a log that nobody reads cannot stall requests. */
const MOST_WAITING_BYTES = 4 * 1024 * 1024;
const DEEPEST_CAUSE = 3;

/** One JSON object a line, on standard error unless a stream is given. */
export function createLog(level: string, stream?: DestinationStream): Logger {
  return pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { err: describeError },
    },
    stream ?? destination({ fd: 2, sync: false, maxLength: MOST_WAITING_BYTES }),
  );
}

/** Libraries hang requests, rows and credentials on their errors, so only these members are logged. */
function describeError(error: unknown, depth = 0): object {
  if (!(error instanceof Error)) return { type: typeof error };
  return {
    type: error.name,
    code: "code" in error ? String(error.code) : undefined,
    // A parser quotes the text that it could not read.
    message: error instanceof SyntaxError ? undefined : error.message,
    stack: error.stack
      ?.split(error.message)
      .at(-1)
      ?.match(/^ +at .+/gm)
      ?.map((frame) => frame.trim()),
    cause: error.cause !== undefined && depth < DEEPEST_CAUSE ? describeError(error.cause, depth + 1) : undefined,
  };
}

/** An error's message can quote the prompt, so a line has only its code. */
export function logRequest(log: Logger, { key, entry }: Settled): void {
  const level = entry.error ? "info" : "debug";
  if (!log.isLevelEnabled(level)) return;
  const facts = {
    request_id: entry.id,
    key_id: key.id,
    kind: entry.kind,
    model: entry.model,
    channel: entry.channel,
    client_format: entry.clientFormat,
    upstream_format: entry.upstreamFormat,
    status: entry.status,
    code: entry.error?.code,
    input_tokens: totalInput(entry.usage),
    output_tokens: entry.usage.output,
    cost_usd: formatUsd(entry.cost),
    duration_ms: Math.round(entry.durationMs),
  };
  log[level](facts, entry.error ? "A request ended in an error." : "A request was answered.");
}
