import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { LRUCache } from "lru-cache";
import type { Format, Plan, Usage, View } from "./plan.ts";
import type { Failure } from "./refusal.ts";
import type { PrefixCache } from "./tokens.ts";
import type { JsonObject } from "./values.ts";

export interface SimulatorOptions {
  port?: number;
  /** The one key to accept. Without it, any key will do, but there must be one. */
  apiKey?: string;
  /** `false` keeps no log of requests. */
  log?: boolean;
  /** Replaces every model's context window, in tokens. */
  contextWindow?: number;
  /** Accepts signatures and ids that the simulator did not issue, as recorded traffic needs. */
  trusting?: boolean;
  /** Milliseconds between the events of every stream. */
  paceMs?: number;
}

export interface LoggedRequest {
  /** Set on the four routes that generate. */
  format?: Format;
  /** The compatible server that the path named. */
  dialect?: string;
  method: string;
  /** With its query. */
  path: string;
  headers: IncomingHttpHeaders;
  raw: string;
  body: unknown;
  /** 0 until the headers are sent. */
  status: number;
  /** Why the request was refused, in the provider's words. Injected faults are not refusals. */
  refusal?: string;
  rule?: string;
  /** Whether the client left before the reply ended. */
  hungUp: boolean;
  /** The reply in its plain form, even if it was streamed. */
  reply?: unknown;
  /** Signatures issued in the reply. */
  signatures: string[];
  /** Genuine signatures that the request sent back. */
  replayed: string[];
  usage?: Usage;
}

export function newRecord(request: Pick<LoggedRequest, "dialect" | "method" | "path" | "headers">): LoggedRequest {
  const { dialect, method, path, headers } = request;
  return {
    dialect,
    method,
    path,
    headers,
    raw: "",
    body: undefined,
    status: 0,
    hungUp: false,
    signatures: [],
    replayed: [],
  };
}

/** In characters of JSON. A count alone is no bound, since an item can hold a whole prompt. */
const shelfSize = { maxSize: 32 * 2 ** 20, sizeCalculation: (item: object) => JSON.stringify(item).length };

/** What one simulator remembers. All of it is bounded, because it also runs as the demo model. */
export class World {
  readonly options: SimulatorOptions;
  script: (view: View) => Plan | string | undefined = () => undefined;
  #shelves = new Map<object, unknown>();
  #cache?: PrefixCache;

  constructor(options: SimulatorOptions) {
    this.options = options;
  }

  get cache(): PrefixCache {
    this.#cache ??= new LRUCache({ max: 50_000 });
    return this.#cache;
  }

  /** Declares a kind of stored thing, and returns the way to any world's store of it. */
  static shelf<Item extends object>(max = 10_000): (call: Call) => LRUCache<string, Item> {
    const find = ({ world }: Call) => {
      if (!world.#shelves.has(find)) world.#shelves.set(find, new LRUCache<string, Item>({ max, ...shelfSize }));
      return world.#shelves.get(find) as LRUCache<string, Item>;
    };
    return find;
  }

  forget(): void {
    this.#shelves.clear();
    this.#cache = undefined;
  }
}

export interface Call {
  world: World;
  record: LoggedRequest;
  incoming: IncomingMessage;
  query: URLSearchParams;
  /** What the route's pattern captured. */
  captured: string[];
}

export interface Stream {
  /** Frames that come before any content. */
  opening: string[];
  content: string[];
  /** Frames that say the reply is complete. */
  closing: string[];
  /** The provider's in-stream error, after so many frames. */
  failure(error: Failure, sent: number): string;
  contentType?: string;
}

export interface Answer {
  json: unknown;
  stream?: Stream;
  headers?: Record<string, string>;
}

export interface Route {
  /** The method, a space, and a pattern for the whole path. */
  on: string;
  format?: Format;
  /** The handler reads the body itself, as it arrives. */
  upload?: boolean;
  handle(call: Call): Answer | Promise<Answer>;
}

export interface Vendor {
  routes: Route[];
  requestIdHeader?: string;
  credential(call: Call): string | undefined;
  /** Throws unless the headers are ones this provider would serve. */
  admit(call: Call, key: "missing" | "wrong" | "right"): void;
  malformedJson: string;
  /** The provider's usual words for a status. */
  messages: Record<number, string>;
  envelope(error: Failure, call: Call): unknown;
}

export function header({ record }: Call, name: string): string | undefined {
  return record.headers[name]?.toString();
}

export function bearer(call: Call): string | undefined {
  return header(call, "authorization")?.match(/^Bearer (.+)/i)?.[1];
}

export function dataFrame(data: unknown): string {
  return `data: ${JSON.stringify(data)}\n\n`;
}

export function eventFrame(type: string, data: JsonObject = {}): string {
  return `event: ${type}\n${dataFrame({ type, ...data })}`;
}
