import { addAbortSignal, Readable } from "node:stream";
import type { CallHandler, ResourceResponse, RunningCall } from "./provider.ts";

/** Turns a call's callbacks into a promise of its headers and a stream of its body, with backpressure. */
export function streamedResponse(
  signal: AbortSignal | undefined,
  start: (handler: CallHandler) => RunningCall,
): Promise<ResourceResponse> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const call = start({
      onHeaders: (status, headers) => resolve({ status, headers, body }),
      onData: (chunk) => body.push(chunk) || call.pause(),
      onEnd: () => body.push(null),
      onError: (error) => body.destroy(error),
    });
    const body = new Readable({
      read: () => call.resume(),
      destroy(error, done) {
        call.abort();
        done(error);
      },
    });
    body.on("error", reject);
    if (signal) addAbortSignal(signal, body);
  });
}
