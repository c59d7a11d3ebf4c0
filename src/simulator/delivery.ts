import type { ServerResponse } from "node:http";
import { setImmediate, setTimeout } from "node:timers/promises";
import type { Answer, LoggedRequest, Stream } from "./call.ts";
import type { Complaint, Failure } from "./refusal.ts";

/** Before any content (the default is `middle`), after all of it, or after so many of its frames. */
type Moment = "start" | "middle" | "end" | number;

type ErrorFields = Partial<Omit<Complaint, "param">>;

export type Fault =
  /** An HTTP error in the provider's envelope. */
  | ({ type: "status"; status: number; headers?: Record<string, string> } & ErrorFields)
  /** An error inside a 200 stream; an HTTP error if the request is not streamed. */
  | ({ type: "error"; at?: Moment } & ErrorFields)
  /** The reply ends early: cleanly, or with a reset connection. */
  | { type: "cut"; at?: Moment; reset?: boolean }
  /** Silence, for `ms` or until the client leaves. */
  | { type: "stall"; at?: Moment | "headers"; ms?: number }
  /** Something that is not JSON, where JSON should be. */
  | { type: "garbage"; at?: Moment }
  /** A whole reply, `ms` between writes, each of one frame or of so many `bytes`. */
  | { type: "pace"; ms?: number; bytes?: number };

interface Delivery {
  response: ServerResponse;
  record: LoggedRequest;
  fault?: Fault;
  paceMs?: number;
  /** The in-stream error, for a fault that needs one. */
  error: Failure;
}

const garbage = "<html>\u0000 not JSON {{";

export async function deliver(answer: Answer, status: number, delivery: Delivery): Promise<void> {
  const { response, record, fault, error } = delivery;
  const { stream } = answer;
  const frames = stream ? [...stream.opening, ...stream.content, ...stream.closing] : [JSON.stringify(answer.json)];
  if (fault?.type === "stall" && fault.at === "headers") await stall(response, fault.ms);
  if (response.destroyed) return;
  record.status = status;
  response.statusCode = status;
  response.setHeader(
    "content-type",
    stream ? (stream.contentType ?? "text/event-stream; charset=utf-8") : "application/json",
  );
  for (const [name, value] of Object.entries(answer.headers ?? {})) response.setHeader(name, value);

  const paceMs = stream && delivery.paceMs;
  if (!fault && !paceMs) return void response.end(frames.join(""));
  if (fault?.type === "pace" || !fault || (fault.type === "stall" && fault.at === "headers")) {
    await write(response, frames, fault?.type === "pace" ? fault : { ms: paceMs });
    return void response.end();
  }

  const [before, after] = divide(frames, stream, fault.type === "status" ? undefined : fault.at);
  response.flushHeaders();
  await write(response, before, { ms: paceMs });
  if (fault.type === "error") response.write(stream?.failure(error, before.length) ?? "");
  if (fault.type === "garbage")
    response.write(stream ? `${after[0]?.match(/^event: .*\n/)?.[0] ?? ""}data: ${garbage}\n\n` : garbage);
  if (fault.type === "stall") {
    await stall(response, fault.ms);
    await write(response, after, { ms: paceMs });
  }
  if (fault.type !== "cut" || !fault.reset) return void response.end();
  // A reset discards what the client has not yet read, so give it a moment.
  await setTimeout(20);
  response.removeAllListeners("close").socket?.resetAndDestroy();
}

function divide(frames: string[], stream: Stream | undefined, at: Moment | "headers" = "middle"): [string[], string[]] {
  if (!stream) {
    const body = frames.join("");
    const length = at === "start" ? 0 : body.length >> 1;
    return [[body.slice(0, length)], [body.slice(length)]];
  }
  const all = stream.content.length;
  const content = typeof at === "number" ? at : { headers: 0, start: 0, middle: Math.ceil(all / 2), end: all }[at];
  const count = stream.opening.length + Math.min(content, all);
  return [frames.slice(0, count), frames.slice(count)];
}

async function write(response: ServerResponse, frames: string[], { ms, bytes }: { ms?: number; bytes?: number }) {
  for (const chunk of bytes ? split(Buffer.from(frames.join("")), bytes) : frames) {
    if (response.destroyed) return;
    response.write(chunk);
    await (ms ? setTimeout(ms) : setImmediate());
  }
}

function* split(whole: Buffer, size: number): Generator<Buffer> {
  for (let start = 0; start < whole.length; start += size) yield whole.subarray(start, start + size);
}

function stall(response: ServerResponse, ms: number | undefined): Promise<void> {
  return new Promise((resolve) => {
    if (response.destroyed) return resolve();
    const timer = ms === undefined ? undefined : globalThis.setTimeout(resolve, ms);
    response.once("close", () => resolve(clearTimeout(timer)));
  });
}
