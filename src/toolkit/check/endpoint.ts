import type { Dispatcher } from "undici";
import type { Format } from "../../conversation/format.ts";
import { type JsonObject, parseObject, stringifyJson } from "../../conversation/json.ts";
import { asObject, asText } from "../../conversation/loose.ts";
import { openConnections } from "../../providers/connections.ts";
import type { Environment } from "../../providers/provider.ts";
import { printable } from "../printable.ts";
import { WIRES } from "./wires.ts";

const LARGEST_REPLY = 16 * 2 ** 20;
const ROUTE = /\/(?:chat\/completions|responses|messages|models\/[^/]+:\w+)$/;
const VERSION = /\/v1(?:beta)?$/;

export interface EndpointOptions {
  url: string;
  model: string;
  key?: string;
  timeoutSeconds: number;
  env: Environment;
}

/** What went wrong at a step, and what to do about it. */
export class Fault extends Error {
  readonly fix: string;

  constructor(problem: string, fix: string) {
    super(problem);
    this.fix = fix;
  }
}

export interface Answer {
  status: number;
  contentType: string;
  text: string;
}

/** The server under test. Each request is sent once, and no redirect is followed. */
export class Endpoint {
  readonly model: string;
  private readonly options: EndpointOptions;
  private readonly origin: string;
  /** The paths that routes hang from. Gemini's has a version of its own. */
  private readonly bases: { usual: string; gemini: string };
  private readonly connections: Dispatcher;

  constructor(options: EndpointOptions) {
    const url = URL.canParse(options.url) ? new URL(options.url) : undefined;
    if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search)
      throw new Error("The URL must look like https://host/v1, with no key or query in it.");
    if (/[^!-~]/.test(options.key ?? "")) throw new Error("The key has a space or a stray character. Copy it again.");
    const path = url.pathname.replace(/\/+$/, "");
    const base = path.replace(ROUTE, "");
    const root = base.replace(VERSION, "");
    const isWholeBase = !base.endsWith("/v1beta") && (base !== path || /\/v\d/.test(base));
    this.model = options.model;
    this.options = options;
    this.origin = url.origin;
    this.bases = { usual: isWholeBase ? base : `${root}/v1`, gemini: `${root}/v1beta` };
    this.connections = openConnections(url.origin, options.timeoutSeconds * 1000, options.env);
  }

  async send(format: Format, method: string, route: string, body?: JsonObject): Promise<Answer> {
    const { key, timeoutSeconds } = this.options;
    const headers = { "content-type": "application/json", ...WIRES[format].headers(key || "none") };
    const path = (format === "gemini" ? this.bases.gemini : this.bases.usual) + route;
    const signal = AbortSignal.timeout(timeoutSeconds * 1000);
    const request = { origin: this.origin, method, path, headers, signal, body: body && stringifyJson(body) };
    try {
      const response = await this.connections.request(request);
      const text = await readText(response.body);
      return { status: response.statusCode, contentType: String(response.headers["content-type"]), text };
    } catch (error) {
      if (signal.aborted)
        throw new Fault(
          `No whole answer came in ${timeoutSeconds} s.`,
          "Raise --timeout, or look for a proxy that holds the reply back.",
        );
      const { message, code } = error as NodeJS.ErrnoException;
      throw new Fault(
        `The connection to ${this.origin} failed: ${message || code}.`,
        "Check the URL, that the server is running, and that no proxy cuts the connection.",
      );
    }
  }

  /** Short enough for a table's cell. */
  printable(text: string): string {
    return printable(text, this.options.key).slice(0, 400);
  }

  close(): Promise<void> {
    return this.connections.destroy();
  }
}

async function readText(body: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > LARGEST_REPLY) throw new Error("the reply is larger than 16 MB");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

/** `fix` is for a refusal of the request itself. Other statuses have causes of their own. */
export function httpFault({ status, text }: Answer, fix: string): Fault {
  const body = asObject(parseObject(text));
  const said = asText(asObject(body.error).message) || asText(body.error) || asText(body.message) || text;
  return new Fault(`HTTP ${status}: ${said}`, fixFor(status, said) ?? fix);
}

function fixFor(status: number, said: string): string | undefined {
  if (status < 400) return "The server redirects. Give the final address as the URL.";
  if (status === 401 || status === 403 || /api.key/i.test(said))
    return "Pass a key that may use this model, in --key or DRAGOMAN_API_KEY.";
  if (status === 402 || status === 429) return "The key is out of credit or over a rate limit. Add credit, or wait.";
  return status >= 500 ? "The server failed: look in its log. The request was not repeated." : undefined;
}
