import { nearestNames } from "../catalog/suggest.ts";
import { GatewayError } from "../conversation/errors.ts";
import type { Provider } from "../providers/provider.ts";
import type { Settings } from "../settings/schema.ts";
import { Moves } from "./affinity.ts";
import { configuredDirectory, type Directory, OpenDirectory, THINK_SUFFIX } from "./directory.ts";
import { Discovery, type DiscoveryFailure } from "./discovery.ts";
import { type ChannelState, Health } from "./health.ts";
import { Route, type RouteRequest } from "./route.ts";
import type { Resolution, ServedModel } from "./served-model.ts";

/** Whether the caller may know of the model with this id. */
export type Visible = (id: string) => boolean;

export interface ChannelHealth extends ChannelState {
  id: string;
  model: string;
  provider: string;
  credential: number;
  upstreamModel: string;
}

const everything: Visible = () => true;

/** Knows which models are served, and by which channels. */
export class Router {
  readonly #health = new Health();
  readonly #moves: Moves;
  readonly #discovery: Discovery;
  #directory: Directory;

  /** After a reload, `previous` hands on the servers' lists and the conversations that moved. Cool-downs start afresh. */
  constructor({ models }: Pick<Settings, "models">, providers: ReadonlyMap<string, Provider>, previous?: Router) {
    const build = () =>
      models ? configuredDirectory(models, providers) : new OpenDirectory(providers, this.#discovery.listings);
    const rebuild = () => {
      this.#directory = build();
    };
    const [moves, discovery] = previous ? [previous.#moves, previous.#discovery] : [new Moves()];
    this.#moves = moves;
    this.#discovery = new Discovery(models ? [] : providers.values(), rebuild, discovery);
    this.#directory = build();
  }

  list(): readonly ServedModel[] {
    return this.#directory.models;
  }

  find(name: string): Resolution | undefined {
    return this.#directory.find(name);
  }

  /** Asks compatible servers for their models, unless they were just asked. Takes two seconds at most; never rejects. */
  async discover(): Promise<DiscoveryFailure[]> {
    await this.#discovery.refresh();
    return this.#discovery.failures;
  }

  /** A promise only where the name is unknown and a server may have gained it. `visible` limits the suggestions. */
  resolve(name: string, visible = everything): Resolution | Promise<Resolution> {
    const again = () => {
      const found = this.find(name);
      if (!found) throw this.notFound(name, visible);
      return found;
    };
    return this.find(name) ?? this.#discovery.refresh()?.then(again) ?? again();
  }

  notFound(name: string, visible: Visible, status = 400): GatewayError {
    const suffix = name.endsWith(THINK_SUFFIX) ? THINK_SUFFIX : "";
    const known = this.list().flatMap(({ id, aliases }) => (visible(id) ? [id, ...aliases] : []));
    const bare = name.slice(0, name.length - suffix.length);
    // A `models` section serves no `provider/model`, but the model is probably there under its own name.
    const unprefixed = bare.slice(bare.indexOf("/") + 1);
    const nearest = nearestNames(known.includes(unprefixed) ? unprefixed : bare, known).slice(0, 5);
    const meant = nearest[0] && nearest[0] + suffix;
    const silent = this.#discovery.failures.map(({ provider }) => ` Provider "${provider}" did not list its models.`);
    const hint = `GET /v1/models lists the models that this key can use.${silent.join("")}`;
    const shown = JSON.stringify(name.length > 100 ? `${name.slice(0, 100)}…` : name);
    const message = `The model ${shown} is not served here. ${meant ? `Did you mean "${meant}"? ` : ""}${hint}`;
    return new GatewayError(status, "model_not_found", message, {
      param: "model",
      hints: { did_you_mean: meant, suggestions: nearest.map((id) => ({ id })), hint },
    });
  }

  route(model: ServedModel, affinity: number, pinned?: string, accepts?: RouteRequest["accepts"]): Route {
    return new Route({ model, affinity, pinned, accepts }, this.#health, this.#moves);
  }

  health(): ChannelHealth[] {
    return this.list()
      .flatMap(({ channels }) => channels)
      .map((channel) => {
        const { id, model, provider, credential, upstreamModel } = channel;
        return {
          id,
          model: model.id,
          provider: provider.name,
          credential,
          upstreamModel,
          ...this.#health.stateOf(channel),
        };
      });
  }
}
