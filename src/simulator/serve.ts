import type { IncomingMessage, ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { anthropic } from "./anthropic/index.ts";
import {
  type Answer,
  type Call,
  header,
  type LoggedRequest,
  newRecord,
  type Route,
  type Vendor,
  type World,
} from "./call.ts";
import { deliver, type Fault } from "./delivery.ts";
import { gemini } from "./gemini/index.ts";
import { dialects } from "./openai/dialects.ts";
import { openai } from "./openai/index.ts";
import { type Failure, Refusal } from "./refusal.ts";
import { newId, parseJson } from "./values.ts";

const routes = [openai, anthropic, gemini].flatMap((vendor) =>
  vendor.routes.map((route) => ({ vendor, route, pattern: new RegExp(`^${route.on}$`) })),
);
const dialectPrefix = new RegExp(`^/(${Object.keys(dialects).join("|")})(?=/)`);

export interface Hooks {
  log(record: LoggedRequest): void;
  faultFor(record: LoggedRequest): Fault | undefined;
}

/** One request's life: find its route, read it, judge it, and deliver the answer or the fault. */
export async function serve(incoming: IncomingMessage, response: ServerResponse, world: World, hooks: Hooks) {
  const { call, vendor, route } = locate(incoming, world);
  const { record } = call;
  if (vendor.requestIdHeader) response.setHeader(vendor.requestIdHeader, newId("req_"));
  if (!route?.upload) {
    record.raw = (await buffer(incoming)).toString();
    record.body = parseJson(record.raw);
  }
  hooks.log(record);

  const fault = hooks.faultFor(record);
  const error = injectedError(fault, vendor);
  const delivery = { response, record, error, paceMs: world.options.paceMs };
  const fail = (complaint: Failure, extra?: Record<string, string>) => {
    const headers = {
      ...(complaint.retryAfter !== undefined && { "retry-after": `${complaint.retryAfter}` }),
      ...extra,
    };
    return deliver({ json: vendor.envelope(complaint, call), headers }, complaint.status, delivery);
  };
  if (fault?.type === "status") return fail(error, fault.headers);
  try {
    const answer = await judge(call, vendor, route);
    record.reply = answer.json;
    if (fault?.type === "error" && !answer.stream) return await fail(error);
    return await deliver(answer, 200, { ...delivery, fault });
  } catch (thrown) {
    if (!(thrown instanceof Refusal)) return fail({ status: 500, message: `The simulator failed: ${thrown}` });
    record.refusal = thrown.message;
    record.rule = thrown.rule;
    return fail(thrown.complaint);
  }
}

function locate(incoming: IncomingMessage, world: World) {
  const { method = "GET", url: path = "/", headers } = incoming;
  const [pathname = "", search] = path.replace(dialectPrefix, "").split("?");
  const dialect = path.match(dialectPrefix)?.[1];
  const record = newRecord({ dialect, method, path, headers });
  const call: Call = { world, record, incoming, query: new URLSearchParams(search), captured: [] };

  // Files and model lists share their paths between vendors, so there the headers decide.
  const line = `${method} ${pathname}`;
  const caller = callerOf(call);
  const matches = routes.filter(({ pattern }) => pattern.test(line));
  const match = matches.find(({ vendor }) => vendor === caller) ?? matches[0];
  call.captured = match?.pattern.exec(line)?.slice(1) ?? [];
  record.format = match?.route.format;
  return { call, vendor: match?.vendor ?? caller, route: match?.route };
}

function callerOf(call: Call): Vendor {
  if (header(call, "anthropic-version") ?? header(call, "x-api-key")) return anthropic;
  return (header(call, "x-goog-api-key") ?? call.query.get("key")) ? gemini : openai;
}

function judge(call: Call, vendor: Vendor, route: Route | undefined): Answer | Promise<Answer> {
  const { method, path, raw, body } = call.record;
  if (!route) throw new Refusal("the route exists", { status: 404, message: `Invalid URL (${method} ${path})` });
  const key = vendor.credential(call);
  const { apiKey = key } = call.world.options;
  if (key === undefined) vendor.admit(call, "missing");
  else vendor.admit(call, key === apiKey ? "right" : "wrong");
  if (raw && body === undefined) throw new Refusal("the body is JSON", vendor.malformedJson);
  return route.handle(call);
}

function injectedError(fault: Fault | undefined, vendor: Vendor): Failure {
  const fields = fault?.type === "status" || fault?.type === "error" ? fault : undefined;
  const status = fields?.status ?? (vendor === anthropic ? 529 : 503);
  const message = fields?.message ?? vendor.messages[status] ?? `Simulated error ${status}.`;
  return { status, message, code: fields?.code, retryAfter: fields?.retryAfter };
}
