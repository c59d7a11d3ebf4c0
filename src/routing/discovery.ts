import { LONGEST_MODEL_NAME } from "../catalog/catalog.ts";
import type { ListedModel, Provider } from "../providers/provider.ts";

const PATIENCE_MS = 2000;
const REST_MS = 5000;
const MOST_MODELS = 5000;

export interface DiscoveryFailure {
  provider: string;
  error: unknown;
}

/** The model lists of compatible servers. A server that fails to answer keeps its last list. */
export class Discovery {
  readonly listings: Map<string, readonly ListedModel[]>;
  readonly #servers: readonly Provider[];
  readonly #onChange: () => void;
  readonly #asking = new Set<Provider>();
  readonly #failures = new Map<string, DiscoveryFailure>();
  #round: Promise<void> | undefined;
  #nextRoundAt = 0;

  constructor(providers: Iterable<Provider>, onChange: () => void, previous?: Discovery) {
    this.#servers = [...providers].filter(({ type }) => type === "openai-compatible");
    this.#onChange = onChange;
    this.listings = new Map(
      this.#servers.flatMap(({ name }) => {
        const listing = previous?.listings.get(name);
        return listing ? [[name, listing] as const] : [];
      }),
    );
  }

  get failures(): DiscoveryFailure[] {
    return [...this.#failures.values()];
  }

  /** Undefined when there is no one to ask, or they were just asked. A slow server's list is taken when it arrives. */
  refresh(): Promise<void> | undefined {
    if (this.#round || this.#servers.length === 0 || Date.now() < this.#nextRoundAt) return this.#round;
    this.#round = new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, PATIENCE_MS);
      const idle = this.#servers.filter((server) => !this.#asking.has(server));
      Promise.all(idle.map((server) => this.#ask(server))).then(() => {
        clearTimeout(timer);
        resolve();
      });
    }).then(() => {
      this.#round = undefined;
      this.#nextRoundAt = Date.now() + REST_MS;
    });
    return this.#round;
  }

  async #ask(server: Provider): Promise<void> {
    this.#asking.add(server);
    try {
      const listing = (await server.listModels())
        .filter(({ id }) => id !== "" && id.length <= LONGEST_MODEL_NAME)
        .slice(0, MOST_MODELS);
      this.#failures.delete(server.name);
      if (JSON.stringify(listing) === JSON.stringify(this.listings.get(server.name))) return;
      this.listings.set(server.name, listing);
      this.#onChange();
    } catch (error) {
      this.#failures.set(server.name, { provider: server.name, error });
    } finally {
      this.#asking.delete(server);
    }
  }
}
