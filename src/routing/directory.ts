import { LRUCache } from "lru-cache";
import { findModel, LONGEST_MODEL_NAME } from "../catalog/catalog.ts";
import { plainName } from "../catalog/spelling.ts";
import type { ListedModel, Provider } from "../providers/provider.ts";
import type { ModelSettings } from "../settings/schema.ts";
import { assembleModel } from "./assemble.ts";
import { carries, type Offer, offersOf } from "./offers.ts";
import type { Resolution, ServedModel } from "./served-model.ts";

export const THINK_SUFFIX = "-think";

type Providers = ReadonlyMap<string, Provider>;

/** The models that are served, and every name that they answer to. */
export class Directory {
  readonly models: readonly ServedModel[];
  readonly #byName = new Map<string, Resolution>();

  constructor(models: readonly ServedModel[]) {
    this.models = models;
    const add = (name: string, resolution: Resolution) => this.#byName.has(name) || this.#byName.set(name, resolution);
    for (const model of models) add(model.id, { model, think: false });
    for (const model of models) for (const alias of model.aliases) add(alias, { model, think: false });
    for (const [name, { model }] of [...this.#byName]) add(name + THINK_SUFFIX, { model, think: true });
  }

  find(name: string): Resolution | undefined {
    return this.#byName.get(name);
  }
}

/** Exactly the models of a `models` section. */
export function configuredDirectory(entries: Record<string, ModelSettings>, providers: Providers): Directory {
  const models = Object.entries(entries).map(([id, entry]) => {
    const offers = entry.channels.flatMap(({ provider: name, model = id, weight, priority }) => {
      const provider = providers.get(name);
      return provider ? { provider, upstreamModel: model, weight, priority } : [];
    });
    return assembleModel(id, offers, entry);
  });
  const directory = new Directory(models);
  for (const model of models) {
    model.fallbacks.push(...(entries[model.id]?.fallbacks ?? []).flatMap((name) => directory.find(name)?.model ?? []));
  }
  return directory;
}

/** Whatever the providers offer. It also answers to `provider/model`, dated ids and other spellings. */
export class OpenDirectory extends Directory {
  readonly #providers: Providers;
  readonly #offers: Map<Provider, Map<string, Offer>>;
  readonly #derived = new LRUCache<string, Resolution>({ max: 1000 });

  constructor(providers: Providers, listings: ReadonlyMap<string, readonly ListedModel[]>) {
    const offers = new Map([...providers.values()].map((each) => [each, offersOf(each, listings.get(each.name))]));
    const ids = new Set([...offers.values()].flatMap((byId) => [...byId.keys()]));
    super(
      Array.from(ids, (id) => {
        const known = findModel(id);
        const aliases = known?.id === id ? known.aliases.filter((alias) => !ids.has(alias)) : [];
        const everywhere = [...offers.values()].flatMap((byId) => byId.get(id) ?? []);
        return assembleModel(id, everywhere, { aliases });
      }),
    );
    this.#providers = providers;
    this.#offers = offers;
  }

  override find(name: string): Resolution | undefined {
    const found = super.find(name) ?? this.#derived.get(name);
    if (found || name.length > LONGEST_MODEL_NAME) return found;
    const derived = this.#derive(name);
    if (derived) this.#derived.set(name, derived);
    return derived;
  }

  #derive(name: string): Resolution | undefined {
    const [, prefix = "", rest = ""] = /^([^/]+)\/(.+)$/.exec(name) ?? [];
    const provider = this.#providers.get(prefix);
    const isListed = provider && this.#offers.get(provider)?.has(rest);
    const think = !isListed && name.endsWith(THINK_SUFFIX);
    const bare = (text: string) => (think ? text.slice(0, -THINK_SUFFIX.length) : text);
    const model = provider && bare(rest) ? this.#at(provider, bare(rest)) : this.#respelled(bare(name));
    return model && { model, think };
  }

  #at(provider: Provider, name: string): ServedModel {
    const offers = this.#offers.get(provider);
    const offer = offers?.get(name) ?? offers?.get(name.replaceAll(".", "-")) ?? { provider, upstreamModel: name };
    return assembleModel(`${provider.name}/${name}`, [offer]);
  }

  /** Another spelling means the catalog's model. A date that the catalog lacks means that very snapshot. */
  #respelled(name: string): ServedModel | undefined {
    const known = findModel(name);
    if (!known) return undefined;
    const upstreamModel = name.replace(new RegExp(`^(?:models|${known.vendor})/`), "");
    // A mistyped provider, or a cloud's region, says where the request must go. It cannot go just anywhere.
    if (/\/|^[a-z-]+\./.test(upstreamModel)) return undefined;
    const spelling = plainName(name);
    if ([known.id, ...known.aliases].some((id) => plainName(id) === spelling)) return super.find(known.id)?.model;
    const carriers = [...this.#providers.values()].filter((provider) => carries(provider, known.vendor));
    const offers = carriers.map((provider) => ({ provider, upstreamModel }));
    return offers.length > 0 ? assembleModel(upstreamModel, offers) : undefined;
  }
}
