import type { Browser, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from "vitest";
import { type Simulator, startSimulator } from "../../src/simulator/index.ts";
import { ADMIN_KEY, MODELS, providersAt } from "../support/gateway.ts";
import { type GatewayProcess, spawnGateway } from "../support/process.ts";
import { answerCalls, ask, button, launchChromium, signIn } from "./browser.ts";

const MARKUP = '<img src=x onerror="alert(1)"><b>bold</b>';

let browser: Browser;
let sim: Simulator;
let gateway: GatewayProcess;
let page: Page;
let complaints: string[];

beforeAll(async () => {
  [browser, sim] = await Promise.all([launchChromium(), startSimulator()]);
  gateway = await spawnGateway({
    admin_key: ADMIN_KEY,
    providers: providersAt(sim.url),
    log: { capture_bodies: true },
  });
});
afterAll(() => Promise.all([browser?.close(), gateway?.stop(), sim?.close()]));

beforeEach(async () => {
  sim.reset();
  complaints = [];
  page = await browser.newPage();
  page.setDefaultTimeout(15_000);
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && complaints.push(line.text()));
  page.on("request", (request) => new URL(request.url()).hostname === "127.0.0.1" || complaints.push(request.url()));
});
afterEach(async () => {
  await page.close();
  expect(complaints).toEqual([]);
});

const open = (name: string) => page.getByRole("navigation").getByRole("link", { name }).click();
const textOf = (selector: string) => page.locator(selector).first().innerText();

async function createKey(name: string) {
  await open("Keys");
  await button(page, "Create key").click();
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Budget in USD").fill("25");
  await button(page, "Create").click();
  const secret = await textOf("dialog pre");
  await button(page, "Done").click();
  return secret;
}

async function openPlayground(format: string, model: string, key = "") {
  await open("Playground");
  await button(page, format).click();
  await page.getByLabel("Model").selectOption(model);
  await page.getByLabel("Send with another key").fill(key);
}

test("a new key streams a tool call, is found in the log with its cost, and is refused once revoked", async () => {
  await signIn(page, gateway.url);
  const secret = await createKey("ci");
  await openPlayground("Chat", MODELS.messages, secret);
  sim.script([{ blocks: [{ type: "call", name: "get_weather", input: { city: "Oslo" } }] }]);
  await ask(page, "Weather in Oslo?");
  const cost = /\$[\d.]+/.exec(await textOf(".receipt"))[0];
  expect(await textOf(".block.call")).toMatch(/get_weather {"city": ?"Oslo"}/);
  expect(sim.requests[0].body.stream).toBe(true);
  expect(Number(cost.slice(1))).toBeGreaterThan(0);

  await open("Requests");
  await page.getByLabel("Key", { exact: true }).selectOption({ label: "ci" });
  await page.getByRole("row", { name: MODELS.messages }).getByRole("link").click();
  expect(await textOf(".facts")).toContain(cost);
  await page.locator(".received .crossed", { hasText: "Weather in Oslo?" }).hover();
  expect(await textOf(".sent .lit")).toContain("Weather in Oslo?");

  await open("Keys");
  await button(page, "revoke ci").click();
  await button(page, "Revoke key").click();
  await page.getByRole("row", { name: /ci Revoked/ }).waitFor();
  await openPlayground("Chat", MODELS.messages, secret);
  await button(page, "Start over").click();
  await ask(page, "And now?");
  expect(await textOf("[role=log] [role=alert]")).toMatch(/key/);
  expect(sim.requests).toHaveLength(1);
});

test("a key is limited and rotated", async () => {
  await signIn(page, gateway.url);
  const secret = await createKey("limited");
  await button(page, "edit limited").click();
  await page.getByLabel("Budget in USD").fill("lots");
  await button(page, "Save").click();
  expect(await textOf("dialog [role=alert]")).toContain("must be an amount of USD");
  await page.getByLabel("Budget in USD").fill("");
  await page.getByLabel("Requests a minute").fill("60");
  await button(page, "Save").click();
  await page.getByRole("row", { name: /limited.*No budget 60 rpm/ }).waitFor();

  await button(page, "rotate limited").click();
  await button(page, "Rotate key").click();
  const statusWith = async (key: string) =>
    (await fetch(`${gateway.url}/v1/models`, { headers: { "x-api-key": key } })).status;
  expect([await statusWith(await textOf("dialog pre")), await statusWith(secret)]).toEqual([200, 401]);
});

test("the user answers tool calls until the model replies", async () => {
  await signIn(page, gateway.url);
  await openPlayground("Gemini", MODELS.responses);
  await ask(page, "Weather?");
  await answerCalls(page, 1, "sunny");
  await answerCalls(page, 2, "windy");
  await page.locator(".receipt").nth(2).waitFor();
  expect(await page.locator(".block.text").last().innerText()).toMatch(/sunny.*windy/s);
  await page.getByText("View in the log").last().click();
  expect(await textOf(".facts")).toMatch(/Gemini\s+Responses/);
  await page.goBack();
  await page.locator(".receipt").nth(2).waitFor();
  expect(sim.refusals()).toEqual([]);
});

test("a filtered reply says so", async () => {
  await signIn(page, gateway.url);
  await openPlayground("Chat", MODELS.gemini);
  sim.script([{ blocks: [{ type: "text", text: "No" }], nativeFinish: "SAFETY" }]);
  await ask(page, "Weather?");
  expect(await textOf("[role=log] .warn")).toBe("The reply ended early: content_filter");
});

test("signing out during a stream leaves no conversation for the next sign-in", async () => {
  await signIn(page, gateway.url);
  await openPlayground("Chat", MODELS.chat);
  sim.inject({ type: "stall" });
  await ask(page, "A private question");
  await page.locator(".block").first().waitFor();
  await button(page, "Sign out").click();
  await page.getByLabel("Admin key").fill(ADMIN_KEY);
  await page.keyboard.press("Enter");
  expect(await textOf("[role=log]")).toContain("Any format, any model");
});

test("markup in a key's name, a prompt and a provider's error stays text", async () => {
  const expectText = async (selector: string) => {
    await page.locator(selector, { hasText: MARKUP }).first().waitFor();
    expect(await page.locator("main img, main b").count()).toBe(0);
  };
  await signIn(page, gateway.url);
  const secret = await createKey(MARKUP);
  await expectText("td");
  await openPlayground("Messages", MODELS.responses, secret);
  sim.inject({ type: "status", status: 400, message: `No: ${MARKUP}` });
  await ask(page, MARKUP);
  for (const selector of [".said", "[role=alert]", ".received", ".sent"]) await expectText(selector);
  await open("Overview");
  await expectText("td");
  await open("Requests");
  await expectText("td");
  await page.getByRole("row", { name: "400" }).getByRole("link").click();
  for (const selector of [".problem", ".facts", ".received", ".sent"]) await expectText(selector);
});

test("pages come with a strict content security policy, and signing in sets no cookie", async () => {
  const headers = (await page.goto(gateway.url)).headers();
  expect(headers["content-security-policy"]).toMatch(/default-src 'none'.*script-src 'self'.*frame-ancestors 'none'/);
  expect(headers["content-security-policy"]).not.toContain("unsafe");
  await signIn(page, gateway.url);
  await page.getByText("Channel health").waitFor();
  expect(await page.context().cookies()).toEqual([]);
  // This is all that another site could make the browser send.
  expect(await page.evaluate(async () => (await fetch("/admin/keys", { credentials: "include" })).status)).toBe(401);
  await button(page, "Sign out").click();
  expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
});

test("a key that is not the admin's cannot sign in, and gets no data", async () => {
  await signIn(page, gateway.url);
  const secret = await createKey("ordinary");
  await button(page, "Sign out").click();
  await signIn(page, gateway.url, secret);
  expect(await textOf("[role=alert]")).toContain("needs the admin key");
  await page.evaluate((key) => sessionStorage.setItem("dragoman-admin-key", key), secret);
  await page.reload();
  await open("Keys");
  await page.getByRole("heading", { name: "Keys" }).waitFor();
  expect(await textOf("[role=alert]")).toContain("needs the admin key");
  expect(await page.locator("td").count()).toBe(0);
});

test("the chart, the theme and dialogs work by keyboard", async () => {
  await signIn(page, gateway.url);
  await openPlayground("Chat", MODELS.chat);
  await ask(page, "Weather?");
  await page.locator(".receipt").waitFor();
  await open("Overview");
  await page.getByRole("slider").press("ArrowLeft");
  expect(await textOf(".reading")).toMatch(/\$0\.\d*[1-9]/);

  await button(page, "Switch between light and dark").press("Enter");
  expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe("rgb(12, 13, 16)");

  await open("Keys");
  await button(page, "Create key").press("Enter");
  await page.keyboard.type("typed");
  expect(await page.getByLabel("Name").inputValue()).toBe("typed");
  await page.keyboard.press("Escape");
  await page.getByRole("dialog").waitFor({ state: "hidden" });
  expect(await textOf(":focus")).toBe("Create key");
});

test("no page is wider than a phone", async () => {
  await page.setViewportSize({ width: 375, height: 700 });
  await signIn(page, gateway.url);
  for (const name of ["Overview", "Requests", "Keys", "Models", "Playground"]) {
    await open(name);
    await page.getByRole("heading", { name, exact: true }).waitFor();
    await page.waitForFunction(() => !document.querySelector(".loading"));
    expect(await page.evaluate(() => document.documentElement.scrollWidth), name).toBe(375);
  }
});

test("a first visit says how to add a provider, and the demo model answers", async () => {
  const demo = await spawnGateway({ admin_key: ADMIN_KEY, providers: { demo: { type: "demo" } } });
  try {
    await signIn(page, demo.url);
    expect(await textOf("pre")).toContain("ANTHROPIC_API_KEY");
    await page.getByText("Try the demo model").click();
    await ask(page, "Hello");
    expect(await textOf(".block.call")).toContain("get_weather");
  } finally {
    await demo.stop();
  }
});
