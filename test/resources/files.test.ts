import { request } from "node:http";
import { describe, expect, test } from "vitest";
import { MODELS, PROVIDER_KEY, providersAt, useGateway } from "../support/gateway.ts";
import { answering, CACHING_MODEL, newUser, pdf, useStub } from "./support.ts";

const stub = useStub();
const stack = useGateway((url) => ({
  providers: {
    ...providersAt(url),
    second: { type: "openai", base_url: `${url}/v1`, api_key: PROVIDER_KEY, headers: { "x-account": "second" } },
    stub: { type: "openai", base_url: `${stub.url}/v1`, api_key: "stub-key" },
  },
}));
const on = (provider) => ({ headers: { "dragoman-provider": provider } });
const upload = (user, options?) => user.openai.files.create({ file: pdf(), purpose: "user_data" }, options);
const all = async (pages) => {
  const ids = [];
  for await (const { id, name } of await pages) ids.push(id ?? name);
  return ids;
};

const VENDORS = {
  openai: ({ openai: { files, responses } }) => ({
    create: () => files.create({ file: pdf(), purpose: "user_data" }),
    list: () => files.list({ limit: 2 }),
    get: (id) => files.retrieve(id),
    delete: (id) => files.delete(id),
    use: ({ id }, model = MODELS.responses) =>
      responses.create({ model, input: [{ role: "user", content: [{ type: "input_file", file_id: id }] }] }),
  }),
  anthropic: ({ anthropic: { files, messages } }) => ({
    create: () => files.upload({ file: pdf() }),
    list: () => files.list({ limit: 2 }),
    get: (id) => files.retrieveMetadata(id),
    delete: (id) => files.delete(id),
    use: ({ id }, model = MODELS.messages) =>
      messages.create({
        model,
        max_tokens: 2000,
        messages: [{ role: "user", content: [{ type: "document", source: { type: "file", file_id: id } }] }],
      }),
  }),
  google: ({ google: { files, models } }) => ({
    create: () => files.upload({ file: pdf() }),
    list: () => files.list({ config: { pageSize: 2 } }),
    get: (name) => files.get({ name }),
    delete: (name) => files.delete({ name }),
    use: ({ uri, mimeType }, model = MODELS.gemini) =>
      models.generateContent({ model, contents: [{ fileData: { fileUri: uri, mimeType } }] }),
  }),
  "google's caches": ({ google: { caches, models } }) => ({
    create: () => caches.create({ model: CACHING_MODEL, config: { contents: "A long book.", ttl: "600s" } }),
    list: () => caches.list({ config: { pageSize: 2 } }),
    get: (name) => caches.get({ name }),
    delete: (name) => caches.delete({ name }),
    use: ({ name }, model = CACHING_MODEL) =>
      models.generateContent({ model, contents: "Sum it up.", config: { cachedContent: name } }),
  }),
};

describe.each(Object.entries(VENDORS))("%s", (_vendor, sdkOf) => {
  const idOf = ({ id, name }) => id ?? name;

  test("a resource is made, read, used and deleted, and never shows the provider's address", async () => {
    const sdk = sdkOf(await newUser(stack));
    const made = await sdk.create();
    const read = await sdk.get(idOf(made));
    expect(idOf(read)).toBe(idOf(made));
    expect(JSON.stringify([made, read])).not.toContain(new URL(stack.sim.url).host);
    await sdk.use(made);
    expect(stack.sim.requests.at(-1).raw).toContain(idOf(made));
    await sdk.delete(idOf(made));
    expect(stack.sim.refusals()).toEqual([]);
    await expect(sdk.use(made)).rejects.toMatchObject({ status: 404 });
    expect(await all(sdk.list())).toEqual([]);
  });

  test("another key gets the answer for an unknown id, and the provider hears nothing", async () => {
    const [owner, other] = [sdkOf(await newUser(stack)), sdkOf(await newUser(stack, { grants: ["*"] }))];
    const made = await owner.create();
    const id = idOf(made);
    const calls = stack.sim.requests.length;
    for (const act of [() => other.get(id), () => other.delete(id), () => other.use(made), () => other.get(`${id}x`)])
      await expect(act()).rejects.toMatchObject({ status: 404, message: expect.stringContaining("This key has no") });
    expect(await all(other.list())).toEqual([]);
    expect(stack.sim.requests).toHaveLength(calls);
  });

  test("a model that cannot reach it is a 400", async () => {
    const sdk = sdkOf(await newUser(stack));
    const made = await sdk.create();
    const calls = stack.sim.requests.length;
    const refusal = { status: 400, message: expect.stringContaining("cannot reach") };
    await expect(sdk.use(made, MODELS.chat)).rejects.toMatchObject(refusal);
    expect(stack.sim.requests).toHaveLength(calls);
  });

  test("a list can be paged through while it is deleted", async () => {
    const sdk = sdkOf(await newUser(stack));
    const made = [];
    for (let count = 0; count < 5; count++) made.push(idOf(await sdk.create()));
    const listed = [];
    for await (const item of await sdk.list()) {
      listed.push(idOf(item));
      await sdk.delete(idOf(item));
    }
    expect(listed.toSorted()).toEqual(made.toSorted());
  });
});

test("a list is filtered as the vendor's is", async () => {
  const { openai, anthropic } = await newUser(stack);
  const picture = await openai.files.create({ file: pdf(), purpose: "vision" });
  await upload({ openai });
  expect(await all(openai.files.list({ purpose: "vision" }))).toEqual([picture.id]);
  const { id } = await anthropic.files.upload({ file: pdf() });
  await anthropic.files.upload({ file: pdf() });
  expect(await all(anthropic.files.list({ ids: [id] }))).toEqual([id]);
});

test("dragoman-provider chooses the account, and the file's requests follow it there", async () => {
  const user = await newUser(stack);
  const [first, second] = [await upload(user), await upload(user, on("second"))];
  await VENDORS.openai(user).use(second);
  await user.openai.files.retrieve(second.id);
  expect(stack.sim.requests.map(({ headers }) => headers["x-account"])).toEqual([
    undefined,
    "second",
    "second",
    "second",
  ]);
  const content = [first, second].map(({ id }) => ({ type: "input_file", file_id: id }));
  const both = user.openai.responses.create({ model: MODELS.responses, input: [{ role: "user", content }] });
  await expect(both).rejects.toThrow(/different provider accounts/);
  await expect(upload(user, on("messages"))).rejects.toThrow(/dragoman-provider: names no provider/);
});

test("a key cannot upload to a provider whose models it may not use", async () => {
  await expect(upload(await newUser(stack, { models: [MODELS.messages] }))).rejects.toMatchObject({ status: 400 });
  expect(stack.sim.requests).toEqual([]);
});

test("content is streamed to its owner alone, and cannot run in a browser", async () => {
  const [owner, other] = [await newUser(stack), await newUser(stack)];
  stub.handle = answering({ id: "file-page" });
  await upload(owner, on("stub"));
  stub.handle = ({ url }, response) => response.setHeader("content-type", "text/html").end(`<b>${url}</b>`);
  const content = await owner.openai.files.content("file-page");
  expect(await content.text()).toBe("<b>/v1/files/file-page/content</b>");
  expect(content.headers.get("content-security-policy")).toBe("sandbox");
  await expect(other.openai.files.content("file-page")).rejects.toMatchObject({ status: 404 });
});

test("an upload reaches the provider before it ends, and a client that leaves stops it", async () => {
  const { key } = await newUser(stack);
  const headers = {
    authorization: `Bearer ${key}`,
    "content-type": "multipart/form-data; boundary=b",
    ...on("stub").headers,
  };
  const client = request(`${stack.url}/v1/files`, { method: "POST", headers }).on("error", () => {});
  const received = await new Promise((resolve) => {
    stub.handle = (incoming) => {
      incoming.once("data", () => client.destroy()).on("error", () => resolve(incoming));
    };
    client.write("--b\r\n");
  });
  expect(received.complete).toBe(false);
});

test("a provider's refusal in the middle of a large upload reaches the client", async () => {
  stub.handle = (_request, response) => response.writeHead(413).end('{"error":{"message":"Too large."}}');
  const file = new File([Buffer.alloc(20_000_000)], "large.bin");
  const sent = (await newUser(stack)).openai.files.create({ file, purpose: "user_data" }, on("stub"));
  await expect(sent).rejects.toMatchObject({ status: 413 });
});

describe("a resumable upload", () => {
  const start = async (user, headers = {}) => {
    const command = { "x-goog-upload-protocol": "resumable", "x-goog-upload-command": "start", ...headers };
    return (await user.post("/upload/v1beta/files", { file: {} }, command)).headers.get("x-goog-upload-url");
  };
  const finish = (url, headers = {}) =>
    fetch(url, {
      method: "POST",
      body: "data",
      headers: { "x-goog-upload-command": "upload, finalize", "x-goog-upload-offset": "0", ...headers },
    });

  test("goes in several chunks", async () => {
    const file = new Blob([Buffer.alloc(9 * 2 ** 20)], { type: "video/mp4" });
    expect((await (await newUser(stack)).google.files.upload({ file })).sizeBytes).toBe(String(file.size));
    expect(stack.sim.requests).toHaveLength(3);
  });

  test("has the gateway's address, which works without a key, once, and never with another's", async () => {
    const user = await newUser(stack);
    const url = await start(user);
    expect(url).toMatch(new RegExp(`^${stack.url}/upload/v1beta/files\\?upload_id=upload_`));
    expect((await finish(url, { "x-goog-api-key": (await newUser(stack)).key })).status).toBe(404);
    const { file } = await (await finish(url)).json();
    expect(await all(user.google.files.list())).toEqual([file.name]);
    expect((await finish(url)).status).toBe(404);
  });

  test("has the public address of a gateway behind a proxy", async () => {
    const url = await start(await newUser(stack), { "x-forwarded-proto": "https", "x-forwarded-host": "llm.example" });
    expect(new URL(url).origin).toBe("https://llm.example");
  });

  test("ends with its key", async () => {
    const user = await newUser(stack);
    const url = await start(user);
    await stack.server.gateway.accounts.keys.revoke(user.id);
    expect((await finish(url)).status).toBe(404);
  });
});

describe("a cache", () => {
  const config = { contents: "A long book.", ttl: "600s" };

  test("is billed as input, and can be given a longer life by its owner alone", async () => {
    const user = await newUser(stack, { budget_usd: 1 });
    const { name, usageMetadata, expireTime } = await user.google.caches.create({ model: CACHING_MODEL, config });
    const { input } = stack.server.gateway.router.find(CACHING_MODEL).model.pricing;
    expect(await user.spent()).toBeCloseTo((usageMetadata.totalTokenCount * input) / 1e6, 14);
    const update = ({ google }, ttl) => google.caches.update({ name, config: { ttl } });
    expect((await update(user, "7200s")).expireTime > expireTime).toBe(true);
    await expect(update(user, "90000s")).rejects.toThrow(/24 hours/);
    await expect(update(await newUser(stack), "7200s")).rejects.toMatchObject({ status: 404 });
  });

  test("is unknown once it has expired", async () => {
    const { google } = await newUser(stack);
    const expired = { contents: "A book.", expireTime: "2020-01-01T00:00:00Z" };
    const { name } = await google.caches.create({ model: CACHING_MODEL, config: expired });
    await expect(google.caches.get({ name })).rejects.toMatchObject({ status: 404 });
  });

  test("needs a model that the key may use and that has caches, and only the key's own files", async () => {
    const { uri } = await (await newUser(stack)).google.files.upload({ file: pdf() });
    const calls = stack.sim.requests.length;
    const { caches } = (await newUser(stack, { models: [CACHING_MODEL, MODELS.messages] })).google;
    await expect(caches.create({ model: MODELS.gemini, config })).rejects.toMatchObject({ status: 403 });
    await expect(caches.create({ model: MODELS.messages, config })).rejects.toMatchObject({ status: 400 });
    const contents = [{ fileData: { fileUri: uri } }];
    await expect(caches.create({ model: CACHING_MODEL, config: { contents } })).rejects.toMatchObject({ status: 404 });
    expect(stack.sim.requests).toHaveLength(calls);
  });
});
