// Serves each recorded reply to a gateway, and reads it with the SDK of every format.
import { FORMATS } from "../../../src/conversation/format.ts";
import { ask } from "../../support/ask.ts";
import { meaningOf, payloadsOf } from "../../support/meaning.ts";
import { differences, Tally } from "./recordings.ts";

export async function replayReplies(recordings, { stub, gateway, heal }): Promise<Tally> {
  const tally = new Tally();
  for (const recording of recordings) {
    const { format, stream, response } = recording;
    const expected = meaningOf(format, payloadsOf(response.body));
    stub.reply = response;
    for (const client of FORMATS) {
      const name = `${recording.name} to ${client}`;
      const actual = await ask(client, { url: gateway.url, model: `${format}/recorded`, stream });
      if (actual.error) await heal();
      const lost = expected.error ? lostOfError(expected, actual, response) : lostOfReply(expected, actual);
      const reason = lost.length > 0 && (await exceptionFor({ recording, client, actual, stub }));
      if (lost.length === 0) tally.passed++;
      else if (reason) tally.except(reason, name);
      else tally.losses.push(`${name}: ${lost.join(", ")} ${actual.error ?? ""}`);
    }
  }
  return tally;
}

function lostOfError(expected, actual, { status }): string[] {
  if (!actual.error?.includes(expected.error)) return ["error"];
  return status === 200 || actual.status === status ? [] : ["status"];
}

/** What the provider left unsaid, the gateway may fill in. */
function lostOfReply(expected, actual): string[] {
  if (actual.error) return ["everything"];
  const usage = expected.usage && { ...expected.usage, reasoning: expected.usage.reasoning ?? actual.usage?.reasoning };
  const wanted = { ...expected, usage: usage ?? actual.usage, finish: expected.finish ?? actual.finish };
  // Each format has its own place for a provider's explanation of why it filtered.
  if (expected.finish === "filtered") wanted.refusal = actual.refusal;
  return differences(wanted, actual);
}

async function exceptionFor({ recording, client, actual, stub }): Promise<string | undefined> {
  const { format, stream, response } = recording;
  if (client === format) {
    const direct = await ask(client, { url: stub.url, model: "recorded", stream });
    if (differences(direct, actual).length === 0) {
      return "passed through, and the SDK reads the provider's own bytes no better";
    }
  }
  const payloads = payloadsOf(response.body);
  if (payloads.at(-1).status === "queued" && actual.status === 502) {
    return "a queued background response, served to a foreground request, is an error";
  }
  const failure = payloads.at(-1).candidates?.[0].finishReason;
  if (/MALFORMED|UNEXPECTED/.test(failure) && actual.error?.includes(failure)) {
    return "a generation that Gemini marks as failed is an error in the other formats";
  }
  return undefined;
}
