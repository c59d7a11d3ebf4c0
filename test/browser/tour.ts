// Saves screenshots of every page: with a full ledger and with none, in light and dark, and on a phone.
// Usage: npx tsx test/browser/tour.ts FOLDER [ROWS]
import { rmSync } from "node:fs";
import { join } from "node:path";
import { startSimulator } from "../../src/simulator/index.ts";
import { ADMIN_KEY, MODELS, PROVIDER_KEY, providersAt } from "../support/gateway.ts";
import { spawnGateway, temporaryFolder } from "../support/process.ts";
import { answerCalls, ask, button, launchChromium, signIn } from "./browser.ts";
import { fillLedger } from "./month.ts";

const [folder = "screenshots", rows = "60000"] = process.argv.slice(2);
const PAGES = ["overview", "requests", "keys", "models", "playground"];
const VIEWS = ["overview?range=day&split=key&metric=latency", "overview?range=week&split=key", "requests?failed=true"];
const LOOKS = {
  light: { viewport: { width: 1360, height: 900 }, deviceScaleFactor: 1.5 },
  dark: { viewport: { width: 1360, height: 900 }, colorScheme: "dark" },
  narrow: { viewport: { width: 390, height: 844 } },
} as const;

const home = temporaryFolder();
const browser = await launchChromium();
const sim = await startSimulator({ paceMs: 15 });
const { chat, responses, messages, gemini } = providersAt(sim.url);
const providers = {
  anthropic: { ...messages, api_key: [PROVIDER_KEY, `${PROVIDER_KEY}-2`] },
  openai: responses,
  google: gemini,
  deepseek: chat,
};
await fillLedger(join(home, "dragoman.db"), Number(rows));
const full = await spawnGateway({ admin_key: ADMIN_KEY, providers, log: { capture_bodies: true } }, { home });
const empty = await spawnGateway({ admin_key: ADMIN_KEY, providers: { demo: { type: "demo" } } });
try {
  for (const look of Object.keys(LOOKS)) await tourFull(await open(full.url, look));
  for (const look of Object.keys(LOOKS)) await tourEmpty(await open(empty.url, look, "empty-"));
} finally {
  await Promise.all([browser.close(), full.stop(), empty.stop(), sim.close()]);
  rmSync(home, { recursive: true });
}

async function open(url: string, look: string, prefix = "") {
  const page = await browser.newPage(LOOKS[look]);
  page.on("pageerror", (error) => console.error(error));
  await signIn(page, url);
  await page.getByRole("navigation").waitFor();
  const shoot = async (name: string, fullPage = true) => {
    await page.locator(".loading").first().waitFor({ state: "detached" });
    await page.evaluate(() => scrollTo(0, 0));
    await page.screenshot({ path: join(folder, `${prefix}${look}-${name.replace(/\W+/g, "-")}.png`), fullPage });
  };
  const visit = async (path: string) => {
    await page.goto(`${url}/#/${path}`);
    await page.reload({ waitUntil: "networkidle" });
  };
  return { page, shoot, visit, look };
}

async function tourFull({ page, shoot, visit, look }) {
  for (const path of look === "light" ? [...PAGES, ...VIEWS] : PAGES) {
    await visit(path);
    await shoot(path, path.startsWith("overview") || path === "playground");
  }
  await visit("keys");
  await button(page, "edit coding-agents").click();
  await shoot("key-form", false);

  await visit(`playground?model=${MODELS.messages}`);
  const call = { type: "call", name: "get_weather", input: { city: "Lisbon" } } as const;
  sim.script([
    { blocks: [{ type: "reasoning", text: "I should look up the weather." }, call] },
    "No: it is 19 °C and sunny in Lisbon.",
  ]);
  await page.getByLabel("System prompt").fill("You are a concise travel assistant.");
  await page.getByLabel("Temperature").fill("0.2");
  await page.getByRole("combobox", { name: "Reasoning" }).selectOption("medium");
  await ask(page, "Do I need an umbrella in Lisbon today?");
  await page.locator(".receipt").waitFor();
  sim.inject({ type: "status", status: 529 });
  await answerCalls(page, 1, "19 °C, sunny");
  await page.locator(".receipt").nth(1).waitFor();
  await shoot("conversation");
  await page.getByText("View in the log").last().click();
  await page.locator(".section summary", { hasText: "Tools" }).click();
  await shoot("request");
  await page.setViewportSize({ ...LOOKS[look].viewport, height: 2000 });
  await page.locator(".sent .line", { hasText: "signature" }).hover();
  await page.locator(".card", { hasText: "Translation" }).screenshot({ path: join(folder, `${look}-translation.png`) });
}

async function tourEmpty({ page, shoot, visit }) {
  for (const path of PAGES) {
    await visit(path);
    await shoot(path, false);
  }
  await button(page, "Sign out").click();
  await shoot("sign-in");
}
