import { Bindings, recoverUnbound, withoutReasoning } from "../adapt/binding.ts";
import { checkCacheMarks, fitCaching, hasCacheControl } from "../adapt/caching.ts";
import { type FitOptions, Fitting } from "../adapt/fitting.ts";
import { fitHistory } from "../adapt/history.ts";
import { refusedCallIds } from "../adapt/names.ts";
import { fitOutput } from "../adapt/output.ts";
import { fitSettings } from "../adapt/settings.ts";
import { fitStopSequences } from "../adapt/stop-sequences.ts";
import { capSearches } from "../adapt/tool-offer.ts";
import { fitTools } from "../adapt/tools.ts";
import type { Target } from "../catalog/target.ts";
import type { Provenance } from "../conversation/carrier.ts";
import { Prefixes } from "../conversation/fingerprint.ts";
import type { JsonObject } from "../conversation/json.ts";
import { asObject } from "../conversation/loose.ts";
import type { ClientRequest, Request } from "../conversation/request.ts";
import type { Binding, Part, Turn } from "../conversation/turns.ts";
import { CODECS } from "../formats/index.ts";
import { withoutCacheControl } from "../formats/openai/cache-control.ts";
import { meetDemand } from "./demands.ts";
import { type Recovery, recover } from "./recovery.ts";

export interface TranslateOptions extends FitOptions {
  /** The client's turns with remembered reasoning put back, and their fingerprints. */
  turns?: Turn[];
  prefixes?: Prefixes;
  recoveries?: readonly Recovery[];
  /** The positions of turns whose signatures the provider has refused before. */
  unbound?: Set<number>;
}

/** One client request, made ready for one target. Throws a 400 where the target cannot give the answer asked for. */
export class Translation implements Provenance {
  readonly target: Target;
  readonly fitting: Fitting;
  /** The request as the provider will understand it. */
  readonly request: Request;
  readonly betas: string[];
  /** The client has told the provider itself what to do about an edited history. */
  readonly hasOwnBindingRule: boolean;
  private readonly changes?: JsonObject;
  private bindings?: Bindings;

  constructor(client: ClientRequest, given: Target, options: TranslateOptions = {}) {
    const demands = options.recoveries?.filter((recovery) => typeof recovery === "object") ?? [];
    const target = demands.reduce(meetDemand, given);
    const { format, caching } = target.dialect;
    const { provider } = CODECS[format];
    const needsStopWatch = client.settings.stop?.length && target.traits.quirks.noStopSequences && !client.obstacle;
    this.target = target;
    this.fitting = new Fitting(target, options, client.format === format && !needsStopWatch);
    this.hasOwnBindingRule = this.passThrough && asObject(client.body.thinking).block_binding !== undefined;
    for (const { change } of demands) if (change) this.fitting.adjustments.recovery("dialect", change);
    if (caching === "prefix" || caching === "marks") checkCacheMarks(client);

    if (this.passThrough) {
      this.request = this.fitOwnFormat(client, options);
      this.changes = this.mend(client, options);
      const dropsUnbound = this.request.settings.reasoning?.dropUnbound;
      this.betas = (dropsUnbound && provider.betas?.({ ...this.request, turns: [] })) || [];
    } else {
      this.request = this.fitOtherFormat(client, options);
      this.betas = provider.betas?.(this.request) ?? [];
    }
  }

  /**
   * On pass-through, the members of the client's body to change. Otherwise the whole body to send, which is written
   * each time so that it is not held for as long as the reply takes.
   */
  get members(): JsonObject {
    return this.changes ?? CODECS[this.target.dialect.format].provider.writeRequest(this.request, this.target);
  }

  get passThrough(): boolean {
    return this.fitting.passThrough;
  }

  get origin(): string {
    return this.target.origin;
  }

  binding(): Binding | undefined {
    return this.bindings?.forReply();
  }

  private mend(client: ClientRequest, { turns = client.turns, searchCap }: TranslateOptions): JsonObject {
    const { target, fitting, request } = this;
    const { dialect } = target;
    const changes = CODECS[client.format].mend(client, target, {
      settings: request.settings,
      searchCap: capSearches(client.webSearch, fitting) === client.webSearch ? undefined : searchCap,
      turns,
      callIds: dialect.vendor ? refusedCallIds(turns, dialect) : new Map(),
      dropReasoning: request.turns !== client.turns,
      keptTurns: request.turns,
      adjustments: fitting.adjustments,
    });
    if (!dialect.noCacheControl || !hasCacheControl(client)) return changes;
    fitting.adjustments.leftOut("cache_control");
    return withoutCacheControl(client.body, changes);
  }

  private fitOwnFormat(client: ClientRequest, { recoveries = [], unbound }: TranslateOptions): Request {
    const { fitting } = this;
    const { vendor, quirks } = this.target.traits;
    // Of a model outside the catalog nothing is known that the client does not know better.
    const isParticular = vendor && (!quirks.forgiving || client.settings.reasoning?.budget);
    const mayChange = isParticular || fitting.options.think || fitting.options.outputCap !== undefined;
    const settings = mayChange ? fitSettings(client, fitting) : client.settings;
    const isForeign = (part: Part) => part.type === "reasoning" && fitting.isForeign(part.native);
    if (client.translatedHistory && client.turns.some(({ parts }) => parts.some(isForeign))) {
      fitting.adjustments.foreignReasoning();
    }
    const request = settings === client.settings ? client : { ...client, settings };
    const isKnownEdit = unbound && !this.hasOwnBindingRule;
    return recover(isKnownEdit ? recoverUnbound(request, unbound, fitting) : request, recoveries, fitting);
  }

  private fitOtherFormat(client: ClientRequest, options: TranslateOptions): Request {
    const { fitting, target } = this;
    const { turns = client.turns, prefixes = new Prefixes(turns), recoveries = [] } = options;
    if (client.obstacle) throw client.obstacle;
    for (const hint of client.hints) fitting.adjustments.add(hint);

    const { model, stream, tools, webSearch, settings } = client;
    let request = fitTools({ model, stream, turns, tools, webSearch, settings }, fitting);
    // This one comes early, because a thinking budget depends on whether the history keeps its thinking.
    if (recoveries.includes("signatures")) request = withoutReasoning(request, "all", fitting);
    request = { ...request, settings: fitSettings(request, fitting) };
    if (target.traits.reasoning?.prefixBound) {
      this.bindings = new Bindings(turns, request.tools, prefixes, target.origin);
      request = recoverUnbound(request, this.bindings.unbound(target.dialect.dropsUnbound === true), fitting);
    }
    request = recover(request, recoveries, fitting);
    request = fitOutput(request, fitting);
    request = fitStopSequences(request, fitting);
    request = fitHistory(request, client.format, fitting);
    return fitCaching(request, fitting);
  }
}
