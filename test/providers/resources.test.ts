import { once } from "node:events";
import { createServer } from "node:http";
import { PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { confineToLoopback, json, listen, provider, upstream } from "./support.ts";

confineToLoopback();

const get = { format: "gemini", method: "GET", path: "/v1beta/files", credential: 0 };
const gemini = (base_url) => provider({ type: "gemini", base_url, api_key: "made-up" });

describe("a request for a resource", () => {
  it("goes below the base URL, or to a whole URL on the same origin, with the key", async () => {
    const { url, requests } = await upstream(json({ files: [] }, 404));
    const target = gemini(`${url}/team`);
    const reply = await target.request({ ...get, path: "/v1beta/files?pageToken=a/../b" });
    expect([reply.status, await text(reply.body)]).toEqual([404, '{"files":[]}']);
    await text((await target.request({ ...get, path: `${url}/upload?id=1` })).body);
    expect(requests.map((request) => request.url)).toEqual(["/team/v1beta/files?pageToken=a/../b", "/upload?id=1"]);
    expect(requests[0].headers["x-goog-api-key"]).toBe("made-up");
  });

  it("cannot leave the provider's API", async () => {
    const [own, other] = [await upstream(), await upstream()];
    const target = gemini(`${own.url}/team`);
    const elsewhere = [`${other.url}/files`, other.url.slice("http:".length), `${own.url}@${other.url.slice(7)}/`];
    for (const path of [...elsewhere, "files", "/a/../b", "/a/%2E%2e", "/a/..%2Fb", "/a\\b", "/a b", "/a#b"]) {
      await expect(target.request({ ...get, path }), path).rejects.toMatchObject({ status: 400 });
    }
    expect([own.requests, other.requests]).toEqual([[], []]);
  });

  it("streams both ways at once", async () => {
    const url = await listen(createServer((incoming, response) => incoming.pipe(response)));
    const upload = new PassThrough();
    upload.write("first ");
    const reply = await gemini(url).request({ ...get, method: "POST", body: upload });
    upload.end("second");
    expect(await text(reply.body)).toBe("first second");
  });

  it("reads a download no faster than its reader", async () => {
    const size = 8 << 20;
    const { url } = await upstream((response) => response.end(Buffer.alloc(size, "x")));
    const { body } = await gemini(url).request(get);
    await sleep(50);
    expect(body.readableLength).toBeLessThan(size / 8);
    expect((await text(body)).length).toBe(size);
  });

  it("ends at the provider when its signal aborts", async () => {
    const { url, server } = await upstream(() => {});
    const controller = new AbortController();
    const reply = gemini(url).request({ ...get, signal: controller.signal });
    const [, response] = await once(server, "request");
    controller.abort();
    await Promise.all([expect(reply).rejects.toMatchObject({ name: "AbortError" }), once(response, "close")]);
  });

  it("fails when its upload breaks off, whether before or after connecting", async () => {
    const { url, server, requests } = await upstream();
    for (const connected of [false, true]) {
      const upload = new PassThrough();
      upload.write("half");
      const reply = gemini(url).request({ ...get, method: "POST", body: upload });
      if (connected) await once(server, "request");
      upload.destroy(new Error("The client left."));
      await expect(reply).rejects.toMatchObject({ status: 400, code: "upload_interrupted" });
    }
    expect(requests).toEqual([]);
  });

  it("blames the provider when it is the provider that breaks an upload off", async () => {
    const url = await listen(createServer((incoming) => incoming.socket.destroy()));
    const upload = new PassThrough();
    upload.write("half");
    const reply = gemini(url).request({ ...get, method: "POST", body: upload });
    await expect(reply).rejects.toMatchObject({ code: "upstream_interrupted" });
  });

  it("gives a lost connection as an error of its body", async () => {
    const { url } = await upstream((response) => response.write("half", () => response.destroy()));
    const { body } = await gemini(url).request(get);
    await expect(text(body)).rejects.toMatchObject({ code: "upstream_interrupted" });
  });
});
