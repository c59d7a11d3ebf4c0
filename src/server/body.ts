import type { IncomingMessage, ServerResponse } from "node:http";
import type { Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import type { FastifyInstance } from "fastify";
import { GatewayError, invalidRequest } from "../conversation/errors.ts";
import { JsonDocument } from "../conversation/json-document.ts";
import { clientLeft } from "../exchange/failures.ts";
import type { Gateway } from "../exchange/gateway.ts";
import { joinBatch } from "./batch.ts";
import { unzstd } from "./zstd.ts";

const MEGABYTE = 1024 * 1024;

type Hold = (bytes: number) => void;

/** Has Fastify treat every request as it does a GET. A handler reads the body itself, once it has seen the key. */
export function leaveBodiesUnread(app: FastifyInstance): void {
  for (const method of ["POST", "PUT", "PATCH", "DELETE", "OPTIONS", "QUERY"]) {
    app.addHttpMethod(method, { hasBody: false, overrideExisting: true });
  }
}

/** Reads request bodies, within the limits on each one and on all that are held at once. */
export class Bodies {
  private readonly gateway: Gateway;
  private heldBytes = 0;

  constructor(gateway: Gateway) {
    this.gateway = gateway;
  }

  get size(): number {
    return this.heldBytes;
  }

  /** The body counts as held until the response closes. Authenticate first, so that strangers hold nothing. */
  async readJson(request: IncomingMessage, response: ServerResponse): Promise<JsonDocument> {
    const { max_body_mb, max_buffered_mb } = this.gateway.settings.limits;
    const limit = Math.min(max_body_mb, max_buffered_mb) * MEGABYTE;
    if (Number(request.headers["content-length"]) > limit) throw tooLarge(limit);
    if (response.closed) throw clientLeft();
    let held = 0;
    const hold = (bytes: number) => {
      if (response.closed) throw clientLeft();
      this.hold(bytes);
      held += bytes;
    };
    response.on("close", () => this.release(held));
    const bytes = await collect(request, limit, hold);
    await joinBatch();
    const encoding = request.headers["content-encoding"]?.toLowerCase();
    if (!encoding || encoding === "identity") return new JsonDocument(bytes);
    return new JsonDocument(await decompress(bytes, encoding, limit, hold));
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

export function collect(request: IncomingMessage, limit: number, hold?: Hold): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    let chunks: Buffer[] = [];
    let size = 0;
    const onData = (chunk: Buffer) => {
      try {
        size += chunk.length;
        if (size > limit) throw tooLarge(limit);
        hold?.(chunk.length);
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

/** Each piece counts as it appears, so that many small bodies cannot swell past the limits together. */
async function decompress(bytes: Buffer, encoding: string, limit: number, hold: Hold): Promise<Buffer> {
  const pieces: Uint8Array[] = [];
  let size = 0;
  const keep = (piece: Uint8Array) => {
    size += piece.length;
    if (size > limit) throw tooLarge(limit);
    hold(piece.length);
    pieces.push(piece);
  };
  try {
    if (encoding === "zstd") unzstd(bytes, limit, keep);
    else for await (const piece of decoderFor(encoding).end(bytes)) keep(piece);
  } catch (error) {
    throw error instanceof GatewayError ? error : invalidRequest("", `The body is not valid ${encoding} data.`);
  }
  return Buffer.concat(pieces);
}

function decoderFor(encoding: string): Transform {
  if (encoding === "br") return createBrotliDecompress();
  if (encoding === "gzip" || encoding === "deflate") return createUnzip();
  throw new GatewayError(415, "unsupported_encoding", "Content-Encoding must be gzip, deflate, br or zstd.");
}

function tooLarge(limit: number): GatewayError {
  return new GatewayError(
    413,
    "payload_too_large",
    `The body is larger than ${limit / MEGABYTE} MB, counted after decompression.`,
  );
}
