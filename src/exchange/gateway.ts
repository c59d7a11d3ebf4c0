import type { Logger } from "pino";
import type { Accounts } from "../accounts/accounts.ts";
import type { Key } from "../accounts/key.ts";
import type { LedgerEntry } from "../accounts/ledger-entry.ts";
import type { GatewayError } from "../conversation/errors.ts";
import type { JsonObject } from "../conversation/json.ts";
import type { ClientRequest } from "../conversation/request.ts";
import type { CallBody } from "../providers/provider.ts";
import type { Router } from "../routing/router.ts";
import type { Channel } from "../routing/served-model.ts";
import type { Settings } from "../settings/schema.ts";
import type { Write } from "../store/writes.ts";
import type { ReasoningMemory } from "../translation/recall.ts";
import type { Translation } from "../translation/translate-request.ts";
import type { InFlight } from "./in-flight.ts";

/** What every request works with. A reload replaces `settings` and `router`, so neither is kept between requests. */
export interface Gateway {
  settings: Settings;
  router: Router;
  readonly accounts: Accounts;
  readonly log: Logger;
  readonly memory: ReasoningMemory;
  readonly inFlight: InFlight;
  /** Each hears of every request as it is charged. */
  readonly observers: ((settled: Settled) => void)[];
  /** Hears of each request that is turned away before admission, and so is never charged. */
  onRefusal?(requestId: string, error: GatewayError): void;
  /**
   * Throws unless the key may use every file, cache and other provider-side resource that the request names.
   * Gives the provider account that holds them, if any.
   */
  checkResources?(key: Key, request: ClientRequest): string | undefined | Promise<string | undefined>;
  /** The provider's own count of a request's input tokens. Undefined where it has none, or fails. */
  countInput?(
    channel: Channel,
    request: ClientRequest,
    translation: Translation,
    headers: ClientHeaders,
  ): Promise<number | undefined>;
  /** What to store so that the key owns the containers and files which these parts of a reply created. */
  adoptResources?(key: Key, request: ClientRequest, channel: Channel, mentions: readonly JsonObject[]): Write[];
}

export interface Settled {
  key: Key;
  entry: LedgerEntry;
  /** As the client got it. Its message can quote the prompt. */
  error?: GatewayError;
  /** The client's headers and body, and the last body sent to a provider. Only generation has them. */
  bodies?: { headers: ClientHeaders; received: unknown; sent: CallBody | undefined };
}

export type ClientHeaders = Record<string, string | string[] | undefined>;
