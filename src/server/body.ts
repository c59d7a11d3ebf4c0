import type { IncomingMessage, ServerResponse } from "node:http";
import { promisify } from "node:util";
import { brotliDecompress, unzip } from "node:zlib";
import { Decompress } from "fzstd";
import { GatewayError, invalidRequest } from "../conversation/errors.ts";
import { JsonDocument } from "../conversation/json-document.ts";
import type { Gateway } from "../exchange/gateway.ts";

const MEGABYTE = 1024 * 1024;

/** Reads request bodies, within the limits on each one and on all that are held at once. */
export class Bodies {
  private readonly gateway: Gateway;
  private heldBytes = 0;

  constructor(gateway: Gateway) {
    this.gateway = gateway;
  }

  /** The body counts as held until the response closes. Authenticate first, so that strangers hold nothing. */
  async readJson(request: IncomingMessage, response: ServerResponse): Promise<JsonDocument> {
    const limit = this.gateway.settings.limits.max_body_mb * MEGABYTE;
    if (Number(request.headers["content-length"]) > limit) throw tooLarge(limit);
    if (response.closed) throw new GatewayError(499, "client_closed_request", "The client left.");
    let held = 0;
    const hold = (bytes: number) => {
      if (response.closed) return;
      this.hold(bytes);
      held += bytes;
    };
    response.on("close", () => this.release(held));
    const bytes = await collect(request, limit, hold);
    const encoding = request.headers["content-encoding"]?.toLowerCase();
    if (!encoding || encoding === "identity") return new JsonDocument(bytes);
    const decoded = await decompress(bytes, encoding, limit);
    hold(decoded.length);
    return new JsonDocument(decoded);
  }

  /** Throws a 503 if the gateway holds too much already. */
  hold(bytes: number): void {
    if (this.heldBytes + bytes > this.gateway.settings.limits.max_buffered_mb * MEGABYTE) {
      const message = "The gateway holds as many request bodies as it may. Try again shortly.";
      throw new GatewayError(503, "too_many_bytes_in_flight", message, { retryAfter: 1 });
    }
    this.heldBytes += bytes;
  }

  release(bytes: number): void {
    this.heldBytes -= bytes;
  }
}

function collect(request: IncomingMessage, limit: number, hold: (bytes: number) => void): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    let chunks: Buffer[] = [];
    let size = 0;
    const onData = (chunk: Buffer) => {
      try {
        size += chunk.length;
        if (size > limit) throw tooLarge(limit);
        hold(chunk.length);
        chunks.push(chunk);
      } catch (error) {
        // The rest is read and dropped, since a client that cannot finish sending does not read the answer.
        request.off("data", onData);
        chunks = [];
        reject(error);
      }
    };
    request.on("data", onData);
    request.on("end", () => {
      resolve(chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks));
      chunks = [];
    });
    request.on("error", () => reject(invalidRequest("", "The body was cut off.")));
  });
}

async function decompress(bytes: Buffer, encoding: string, limit: number): Promise<Buffer> {
  try {
    if (encoding === "zstd") return unzstd(bytes, limit);
    if (encoding === "br") return await promisify(brotliDecompress)(bytes, { maxOutputLength: limit });
    if (encoding === "gzip" || encoding === "deflate") return await promisify(unzip)(bytes, { maxOutputLength: limit });
  } catch (error) {
    throw error instanceof RangeError ? tooLarge(limit) : invalidRequest("", `The body is not valid ${encoding} data.`);
  }
  throw new GatewayError(415, "unsupported_encoding", "Content-Encoding must be gzip, deflate, br or zstd.");
}

function unzstd(bytes: Buffer, limit: number): Buffer {
  const pieces: Uint8Array[] = [];
  let size = 0;
  new Decompress((piece) => {
    size += piece.length;
    if (size > limit) throw new RangeError("too large");
    pieces.push(piece);
  }).push(bytes, true);
  return Buffer.concat(pieces);
}

function tooLarge(limit: number): GatewayError {
  return new GatewayError(
    413,
    "payload_too_large",
    `The body is larger than ${limit / MEGABYTE} MB, counted after decompression.`,
  );
}
