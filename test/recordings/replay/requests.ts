// Sends each recorded request to its own format and to the three others.
import { FORMATS } from "../../../src/conversation/format.ts";
import { ADMIN_KEY } from "../../support/gateway.ts";
import { pathOf } from "../../support/stub.ts";
import { differences, Tally } from "./recordings.ts";

/** Current models that take what most recordings ask for, such as a forced tool. */
const TARGETS = {
  chat: "gpt-5.2",
  responses: "gpt-5.6-terra",
  messages: "claude-opus-4-8",
  gemini: "gemini-3.8-flash",
};

/** Always in the foreground, so that the provider has seen the request when the answer comes. */
async function send(gateway, { format, request }, model: string) {
  const path = pathOf(format, model, request.path.includes(":stream"));
  const response = await fetch(gateway.url + path, {
    method: "POST",
    headers: { authorization: `Bearer ${ADMIN_KEY}`, "content-type": "application/json" },
    body: JSON.stringify(format === "gemini" ? request.body : { ...request.body, model, background: undefined }),
  });
  const text = await response.text();
  const message = response.ok ? "" : JSON.parse(text).error.message;
  return { status: response.status, message, adjusted: response.headers.get("dragoman-adjusted") };
}

/** A message without what is particular to one request. */
function kindOf(message: string): string {
  return message
    .split(/(?<=\w\w)\. /)[0]
    .replace(/\[\d+\]/g, "[]")
    .replace(/"[^"]*"|'[^']*'|\S*\w{20,}\S*/g, "…");
}

export async function translateRequests(recordings, { sim, gateway }): Promise<Tally> {
  const tally = new Tally();
  for (const recording of recordings) {
    for (const format of FORMATS.filter((other) => other !== recording.format)) {
      const name = `${recording.name} to ${format}`;
      sim.reset();
      const { status, message } = await send(gateway, recording, `simulated-${format}/${TARGETS[format]}`);
      const [refusal] = sim.refusals();
      if (status === 200 && !refusal) tally.passed++;
      else if (sim.requests.length === 0 && status < 500) tally.except(`${status} ${kindOf(message)}`, name);
      else if (recording.response.status === 400) tally.except("the recorded provider refused it too", name);
      else tally.losses.push(`${name}: ${refusal ?? message}`);
    }
  }
  return tally;
}

export async function passRequests(recordings, { stub, gateway, heal }): Promise<Tally> {
  const tally = new Tally();
  for (const recording of recordings) {
    const { name, format, server, request, response } = recording;
    const model = request.body.model ?? /models\/([^:]+):/.exec(request.path)[1];
    Object.assign(stub, { reply: response, received: undefined });
    const provider = format === "chat" && server === "openai" ? "openai" : format;
    const { status, message, adjusted } = await send(gateway, recording, `${provider}/${model}`);
    const changed = stub.received && differences(request.body, JSON.parse(stub.received.body)).join(", ");
    const expected = EXPECTED_CHANGES.find(([pattern]) => pattern.test(changed))?.[1];
    if (status !== 200) await heal();
    if (changed === "") tally.passed++;
    else if (!stub.received && status < 500) tally.except(`${status} ${kindOf(message)}`, name);
    else if (adjusted) tally.except(`adjusted, and said so: ${adjusted}`, name);
    else if (expected) tally.except(expected, name);
    else tally.losses.push(`${name}: ${changed ?? message}`);
  }
  return tally;
}

/** The changes that pass-through makes on purpose, by the paths that they touch. */
const EXPECTED_CHANGES = [
  [/^stream_options$/, "usage is asked for"],
  [/^background$/, "sent in the foreground, as the gateway runs background work itself"],
  [/^stop, stream$/, "the catalog says that the model takes no stop sequences, so the gateway watches for them"],
  [
    /^(?:input\.\d+\.(?:id|status|encrypted_content)(?:, |$))+$/,
    "unsealed reasoning is taken from the gateway's store, or goes without its unknown id",
  ],
];
