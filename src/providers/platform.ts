import type { Readable } from "node:stream";
import type { Format } from "../conversation/format.ts";
import type { ProviderSettings } from "../settings/schema.ts";
import type {
  Call,
  CallBody,
  CallHandler,
  Environment,
  ListedModel,
  Provider,
  RequestHeaders,
  ResponseHeaders,
} from "./provider.ts";

/** A request as it goes on the wire. */
export interface Outgoing {
  origin: string;
  method: string;
  path: string;
  /** Often shared between requests: copy it to change it. */
  headers: RequestHeaders;
  body: CallBody | Readable | undefined;
}

export type Routed = Pick<Outgoing, "path" | "headers" | "body">;

/** Adds what has to be waited for, such as a token or a signature. */
export type Complete = (request: Outgoing) => Promise<Outgoing>;

export type ReplySink = Pick<CallHandler, "onHeaders" | "onData">;

/** Takes a reply's body, and gives its sink the headers and the body in the vendor's own form. It may throw. */
export interface ReplyFilter {
  push(chunk: Buffer): void;
  finish(): void;
}

/** What sets one type of provider apart. `HttpProvider` does the rest. */
export interface Platform {
  /** What it speaks unless the settings say otherwise. */
  formats: Format[];
  origin: string;
  /** Used in place of the keys in the settings. */
  ownKey?: string;
  /** What to hide in messages besides the keys in the settings. It may grow as credentials are read. */
  secrets?: Iterable<string>;
  keyHeaders(key: string, format: Format): RequestHeaders;
  /** Where a path of the vendor's own API is on this platform. */
  locate(path: string, format: Format): string;
  /** Addresses a call, where `locate` is not enough. */
  route?(call: Call, headers: RequestHeaders): Routed;
  complete?: Complete;
  /** Undefined for a reply that is in the vendor's own form already. */
  filterReply?(call: Call, status: number, headers: ResponseHeaders, sink: ReplySink): ReplyFilter | undefined;
  listModels?(provider: Provider, signal: AbortSignal): Promise<ListedModel[]>;
  close?(): Promise<void>;
}

export type PlatformFactory = (settings: ProviderSettings, env: Environment) => Platform;

export function requiredBaseUrl({ type, base_url }: ProviderSettings): string {
  if (base_url === undefined) throw new Error(`A provider of type ${type} needs a base_url.`);
  return base_url;
}

/**
 * Loads a credential library when a call first needs it. Import one through a module of our own:
 * in the bundle, `import()` of a CommonJS package has no named exports.
 */
export function onFirstCall(load: () => Promise<Complete>): Complete {
  const loaded = lazily(load);
  return async (request) => (await loaded())(request);
}

/** Runs `load` on first use, and again only after it has failed. */
export function lazily<T>(load: () => Promise<T>): () => Promise<T> {
  let loading: Promise<T> | undefined;
  return () => {
    loading ??= load().catch((error: unknown) => {
      loading = undefined;
      throw error;
    });
    return loading;
  };
}
