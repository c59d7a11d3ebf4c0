import type { Readable } from "node:stream";
import type { Format } from "../conversation/format.ts";
import type { ProviderSettings } from "../settings/schema.ts";
import type { Call, CallBody, CallHandler, Environment, ListedModel, Provider, RequestHeaders } from "./provider.ts";

/** A request as it goes on the wire. */
export interface Outgoing<Body = CallBody | Readable | undefined> {
  origin: string;
  method: string;
  path: string;
  /** Often shared between requests: copy it to change it. */
  headers: RequestHeaders;
  body: Body;
}

/** What sets one type of provider apart. `HttpProvider` does the rest. */
export interface Platform {
  /** What it speaks unless the settings say otherwise. */
  formats: Format[];
  origin: string;
  keyHeaders(key: string, format: Format): RequestHeaders;
  /** Where a path of the vendor's own API is on this platform. */
  locate(path: string, format: Format): string;
  /** Addresses a call, where `locate` is not enough. */
  route?(call: Call, headers: RequestHeaders): Pick<Outgoing<CallBody>, "path" | "headers" | "body">;
  /** Adds what has to be waited for, such as a token or a signature. */
  complete?(request: Outgoing): Promise<Outgoing>;
  /** Wraps a handler so that it receives the reply in the vendor's own form. */
  adaptReply?(call: Call, handler: CallHandler): CallHandler;
  listModels?(provider: Provider): Promise<ListedModel[]>;
  close?(): Promise<void>;
}

export type PlatformFactory = (settings: ProviderSettings, env: Environment) => Platform;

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
