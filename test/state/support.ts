import { once } from "node:events";
import OpenAI from "openai";
import { expect } from "vitest";
import WebSocket from "ws";
import { ADMIN_KEY, MODELS } from "../support/gateway.ts";

export const UPSTREAMS = Object.entries(MODELS);

export const TOOLS = ["weather", "clock"].map((name) => ({
  type: "function",
  name,
  description: `Looks up the ${name} in a city.`,
  parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
  strict: false,
}));

export const REQUIRED_KEYS = `id object created_at completed_at status incomplete_details model previous_response_id
  instructions output error tools tool_choice truncation parallel_tool_calls text top_p presence_penalty
  frequency_penalty top_logprobs temperature reasoning usage max_output_tokens max_tool_calls store background
  service_tier metadata safety_identifier prompt_cache_key`.split(/\s+/);

export const clientOf = ({ url }, apiKey = ADMIN_KEY) => new OpenAI({ baseURL: `${url}/v1`, apiKey, maxRetries: 0 });

export const user = (content) => ({ role: "user", content });

export const answersTo = ({ output }) =>
  output
    .filter(({ type }) => type === "function_call")
    .map(({ call_id }) => ({ type: "function_call_output", call_id, output: `result of ${call_id}` }));

export const textOf = ({ output }) =>
  output.flatMap(({ type, content }) => (type === "message" ? content.map(({ text }) => text) : [])).join("");

export const refusalOf = (promise) =>
  promise.then(
    () => expect.unreachable("The request was accepted."),
    (error) => error,
  );

export async function collect(stream) {
  const events = [];
  for await (const event of await stream) events.push(event);
  return events;
}

export function expectNumbered(events, from = 0) {
  expect(events.length).toBeGreaterThan(0);
  expect(events.map(({ sequence_number }) => sequence_number)).toEqual(events.map((_, index) => from + index));
}

/** Makes the simulator keep what each model reads, whether it was sent or taken from the provider's own copy. */
export function watchModel(sim, reply = () => undefined) {
  const views = [];
  sim.script((view) => {
    views.push(view);
    return reply(view);
  });
  return { views, lastRead: () => JSON.stringify([views.at(-1).system, views.at(-1).turns]) };
}

export const rowsOf = ({ gateway }, table) => gateway.accounts.database.query.selectFrom(table).selectAll().execute();

const ENDINGS = ["response.completed", "response.incomplete", "response.failed", "response.steer.failed"];

export async function openSocket({ url }, key = ADMIN_KEY) {
  const socket = new WebSocket(`${url.replace("http", "ws")}/v1/responses`, {
    headers: { authorization: `Bearer ${key}` },
  });
  const events = [];
  socket.on("message", (data) => events.push(JSON.parse(String(data))));
  const closed = new Promise((resolve) => socket.on("close", (code, reason) => resolve([code, String(reason)])));
  await once(socket, "open");
  const send = (frame) => socket.send(JSON.stringify({ type: "response.create", ...frame }));
  /** Takes one lane's events, up to its next ending or refusal. */
  const next = async (lane = undefined) => {
    for (;;) {
      const own = events.filter(({ stream_id }) => stream_id === lane);
      const taken = own.slice(0, own.findIndex(({ type, status }) => ENDINGS.includes(type) || status) + 1);
      for (const event of taken) events.splice(events.indexOf(event), 1);
      if (taken.length) return taken;
      await once(socket, "message");
    }
  };
  /** The response, or the refusal. */
  const ask = async (frame) => {
    send(frame);
    const last = (await next(frame.stream_id)).at(-1);
    return last.response ?? last;
  };
  return { socket, events, closed, send, next, ask };
}
