import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium, type Page } from "playwright-core";
import { ADMIN_KEY } from "../support/gateway.ts";

export function launchChromium() {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const executablePath = folders.map((folder) => join(folder, "chromium")).find(existsSync);
  if (!executablePath) throw new Error("These tests need chromium on the PATH. On Debian: apt-get install chromium");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

export async function signIn(page: Page, url: string, key = ADMIN_KEY) {
  await page.goto(url);
  await page.getByLabel("Admin key").fill(key);
  await page.keyboard.press("Enter");
}

export async function ask(page: Page, text: string) {
  await page.getByLabel("Message", { exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

/** Answers the calls that end the nth round of the playground. */
export async function answerCalls(page: Page, round: number, text: string) {
  await page
    .locator(".receipt")
    .nth(round - 1)
    .waitFor();
  for (const input of await page.getByPlaceholder("What the tool returns").all()) await input.fill(text);
  await button(page, "Send").click();
}
