import { createParser } from "eventsource-parser";
import type { Reader } from "./formats/format.ts";

/** What an event may hold in any format. */
interface Common {
  error?: { message?: string };
  dragoman?: { cost_usd?: string };
}

/** Reads a reply to its end, and rejects unless it finished. */
export async function readStream(response: Response, reader: Reader, onProgress: () => void) {
  let cost: string | undefined;
  const parser = createParser({
    onEvent({ data }) {
      if (data === "[DONE]") return;
      const { error, dragoman }: Common = JSON.parse(data);
      if (error) throw new Error(error.message);
      cost = dragoman?.cost_usd ?? cost;
      reader.read(data);
    },
  });
  const write = (text: string) => {
    parser.feed(text);
    onProgress();
  };
  await response.body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write }));
  const items = reader.items();
  if (!items) throw new Error("The reply ended before it was complete. The request log has the cause.");
  return { items, cost, ending: reader.ending() };
}
