import { Client, type Dispatcher, Pool, ProxyAgent } from "undici";
import { SettingsError } from "../settings/problems.ts";
import type { Environment } from "./provider.ts";
import { Transfer } from "./transfer.ts";

/** Long enough to spare an agent a TLS handshake between turns, and shorter than most load balancers' minute. */
const KEEP_ALIVE_MS = 50_000;
const LOOPBACK = /^(?:(?:.+\.)?localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\])$/;

/** Tells each transfer how long its socket has lain idle. */
class Connection extends Client {
  idleSince = Number.POSITIVE_INFINITY;

  constructor(origin: string | URL, options: Client.Options) {
    super(origin, options);
    this.on("drain", () => {
      this.idleSince = performance.now();
    });
    this.on("connect", () => {
      this.idleSince = Number.POSITIVE_INFINITY;
    });
  }

  override dispatch(options: Dispatcher.DispatchOptions, handler: Dispatcher.DispatchHandler): boolean {
    if (handler instanceof Transfer) handler.connection = this;
    return super.dispatch(options, handler);
  }
}

/** As many keep-alive connections to one origin as its calls need. */
export function openConnections(origin: string, connectMs: number, env: Environment): Dispatcher {
  const pool = (target: string | URL, options: Pool.Options) =>
    new Pool(target, {
      ...options,
      keepAliveTimeout: KEEP_ALIVE_MS,
      factory: (url, clientOptions) => new Connection(url, clientOptions),
    });
  const uri = proxyFor(new URL(origin), env);
  if (uri === undefined) return pool(origin, { connectTimeout: connectMs });
  return new ProxyAgent({
    uri,
    // Most proxies allow a tunnel only for HTTPS, which gets one regardless.
    proxyTunnel: false,
    proxyTls: { timeout: connectMs },
    requestTls: { timeout: connectMs },
    clientFactory: (url, options) => new Pool(url, { ...options, headersTimeout: connectMs }),
    factory: pool,
  });
}

/** Throws if the proxy that applies has an address that cannot be used. */
export function proxyFor(url: URL, env: Environment): string | undefined {
  const spelling = (name: string) => (env[name] ? name : name.toUpperCase());
  const variable = spelling(url.protocol === "https:" ? "https_proxy" : "http_proxy");
  const proxy = env[variable];
  if (!proxy || LOOPBACK.test(url.hostname)) return undefined;
  const exceptions = env[spelling("no_proxy")]?.toLowerCase().split(/[\s,]+/) ?? [];
  if (exceptions.some((entry) => covers(entry, url))) return undefined;
  const address = proxy.includes("://") ? proxy : `http://${proxy}`;
  if (isProxyAddress(address)) return address;
  throw new SettingsError(
    `${variable} is not a proxy's address. Write it as http://user:password@host:port, ` +
      "and percent-encode any # % / or ? in the user or password: # is %23, and % is %25.",
  );
}

function isProxyAddress(address: string): boolean {
  try {
    const { protocol, username, password, pathname, search, hash } = new URL(address);
    decodeURIComponent(`${username}:${password}`);
    // With the password "12#ab", the user is read as the host and 12 as its port.
    return /^(?:https?|socks5?):$/.test(protocol) && !(pathname + search + hash).includes("@");
  } catch {
    return false;
  }
}

function covers(entry: string, { hostname, port, protocol }: URL): boolean {
  const suffix = `.${entry.replace(/^\*?\./, "")}`;
  const withPort = `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;
  return entry === "*" || `.${hostname}`.endsWith(suffix) || `.${withPort}`.endsWith(suffix);
}
