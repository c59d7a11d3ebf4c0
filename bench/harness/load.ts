import { Client } from "undici";

/** One request, and how to tell a true reply to it. */
export interface Call {
  origin: string;
  path: string;
  headers: Record<string, string>;
  /** Absent for a GET. */
  body?: Buffer;
  isRight(reply: Buffer): boolean;
}

/** Resolves with the reply. Rejects unless it is right, so that no error can count as speed. */
export function send(client: Client, call: Call, onRead?: () => void): Promise<Buffer> {
  const { path, headers, body } = call;
  const chunks: Buffer[] = [];
  let status = 0;
  return new Promise((resolve, reject) => {
    client.dispatch(
      { method: body ? "POST" : "GET", path, headers, body },
      {
        onConnect() {},
        onHeaders(code) {
          status = code;
          return true;
        },
        onData(chunk) {
          chunks.push(chunk);
          onRead?.();
          return true;
        },
        onComplete() {
          const reply = Buffer.concat(chunks);
          if (status === 200 && call.isRight(reply)) resolve(reply);
          else reject(new Error(`${path} gave a wrong reply, with status ${status}: ${reply.subarray(-1500)}`));
        },
        onError: reject,
      },
    );
  });
}

export async function sendOnce(call: Call, onRead?: () => void): Promise<Buffer> {
  const client = new Client(call.origin);
  return send(client, call, onRead).finally(() => client.destroy());
}

/** Connections that each send their next request as soon as they have a reply. */
export class Load {
  readonly #clients: Client[];
  readonly #next: () => Call;

  constructor(call: Call | (() => Call), connections: number) {
    this.#next = typeof call === "function" ? call : () => call;
    const { origin } = this.#next();
    this.#clients = Array.from({ length: connections }, () => new Client(origin));
  }

  /** Gives the milliseconds that each request took. Every connection sends at least one. */
  async run(ms: number): Promise<number[]> {
    const deadline = performance.now() + ms;
    const times: number[] = [];
    const keepSending = async (client: Client) => {
      let now = performance.now();
      do {
        const sent = now;
        await send(client, this.#next());
        now = performance.now();
        times.push(now - sent);
      } while (now < deadline);
    };
    await Promise.all(this.#clients.map(keepSending));
    return times;
  }

  async close(): Promise<void> {
    await Promise.all(this.#clients.map((client) => client.close()));
  }
}
