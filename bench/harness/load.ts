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
function send(client: Client, call: Call, onRead?: () => void): Promise<Buffer> {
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

export interface Connection {
  send(): Promise<unknown>;
  close(): unknown;
}

export function httpConnection(next: () => Call): Connection {
  const client = new Client(next().origin);
  return { send: () => send(client, next()), close: () => client.close() };
}

/** Each connection sends a request as soon as it has a reply, and at least one. Gives the milliseconds that each took. */
export async function keepBusy(connections: readonly Connection[], ms: number): Promise<number[]> {
  const deadline = performance.now() + ms;
  const times: number[] = [];
  const keepSending = async (connection: Connection) => {
    let now = performance.now();
    do {
      const sent = now;
      await connection.send();
      now = performance.now();
      times.push(now - sent);
    } while (now < deadline);
  };
  await Promise.all(connections.map(keepSending));
  return times;
}
