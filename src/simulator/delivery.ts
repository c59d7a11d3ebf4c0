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

export async function deliver({ json, stream, headers }: Answer, status: number, delivery: Delivery): Promise<void> {
  const { response, record } = delivery;
  let { fault } = delivery;
  record.hungUp = response.destroyed;
  response.once("close", () => {
    record.hungUp = !response.writableEnded && fault?.type !== "cut";
  });
  if (fault?.type === "stall" && fault.at === "headers") {
    await stall(response, fault.ms);
    fault = undefined;
  }
  if (response.destroyed) return;

  record.status = response.statusCode = status;
  const contentType = stream ? (stream.contentType ?? "text/event-stream; charset=utf-8") : "application/json";
  for (const [name, value] of Object.entries({ "content-type": contentType, ...headers }))
    response.setHeader(name, value);

  const frames = stream ? [...stream.opening, ...stream.content, ...stream.closing] : [JSON.stringify(json)];
  if (fault && fault.type !== "pace" && fault.type !== "status") return interrupt(frames, stream, fault, delivery);
  const pace = fault?.type === "pace" ? fault : { ms: stream && delivery.paceMs, bytes: undefined };
  if (!fault && !pace.ms) return void response.end(frames.join(""));
  await write(response, frames, pace);
  response.end();
}

type Interruption = Exclude<Fault, { type: "pace" | "status" }>;

async function interrupt(frames: string[], stream: Stream | undefined, fault: Interruption, delivery: Delivery) {
  const { response, paceMs: ms, error } = delivery;
  const [before, after] = divide(frames, stream, fault.at);
  response.flushHeaders();
  await write(response, before, { ms });
  switch (fault.type) {
    case "error":
      return void response.end(stream?.failure(error, before.length));
    case "garbage": {
      const eventLine = after[0]?.match(/^event: .*\n/)?.[0] ?? "";
      return void response.end(stream ? `${eventLine}data: ${garbage}\n\n` : garbage);
    }
    case "stall":
      await stall(response, fault.ms);
      await write(response, after, { ms });
      return void response.end();
    case "cut":
      if (!fault.reset) return void response.end();
      // A reset discards what the client has not yet read, so give it a moment.
      await setTimeout(20);
      response.socket?.resetAndDestroy();
  }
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
