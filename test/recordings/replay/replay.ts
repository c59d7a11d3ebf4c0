import { FORMAT_NAMES, FORMATS } from "../../../src/conversation/format.ts";
import { startSimulator } from "../../../src/simulator/index.ts";
import { PROVIDER_KEY, startGateway } from "../../support/gateway.ts";
import { startStub } from "../../support/stub.ts";
import { readRecordings } from "./recordings.ts";
import { replayReplies } from "./replies.ts";
import { passRequests, translateRequests } from "./requests.ts";

const TYPES = { chat: "openai", responses: "openai", messages: "anthropic", gemini: "gemini" };

function providerAt(url: string, format: string, type = TYPES[format]) {
  const base_url = type.startsWith("openai") ? `${url}/v1` : url;
  return { type, base_url, api_key: PROVIDER_KEY, formats: [FORMAT_NAMES[format]] };
}

/** Replays a folder of recordings through a real gateway, and gives the outcomes of each check by its title. */
export async function replay(folder: string) {
  const recordings = readRecordings(folder);
  const [stub, sim] = await Promise.all([startStub(), startSimulator({ trusting: true })]);
  const providers = { openai: providerAt(stub.url, "chat") };
  for (const format of FORMATS) {
    providers[format] = providerAt(stub.url, format, format === "chat" ? "openai-compatible" : undefined);
    providers[`simulated-${format}`] = providerAt(sim.url, format);
  }
  const gateway = await startGateway({ providers, log: { level: "error" } });
  // A recorded error puts its channel to rest, and a reload wakes it.
  const stack = { stub, sim, gateway, heal: () => gateway.reload(gateway.gateway.settings) };
  const generations = recordings.filter(({ isGeneration }) => isGeneration);
  const requests = generations.filter(({ request }) => request);
  try {
    const checks = {
      "Replies read whole, by four SDKs each": await replayReplies(generations, stack),
      "Requests accepted in the three other formats": await translateRequests(requests, stack),
      "Requests passed through unchanged": await passRequests(requests, stack),
    };
    return { recordings: recordings.length, generations: generations.length, checks };
  } finally {
    stub.close();
    await sim.close();
    await gateway.stop();
  }
}
