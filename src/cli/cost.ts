import { type Command, InvalidArgumentError, Option } from "commander";
import { invalidRequest } from "../conversation/errors.ts";
import type { Format } from "../conversation/format.ts";
import type { Request } from "../conversation/request.ts";
import { type CallSize, callsBehind } from "../toolkit/cost.ts";
import { HistoryFile, placeOf } from "./histories.ts";
import { configOption, formatOption } from "./options.ts";
import { type Priced, type PriceOptions, pricesFor } from "./prices.ts";
import { columns } from "./table.ts";

interface Options extends PriceOptions {
  from?: Format;
  tokens?: number;
  turns: number;
  growth: number;
  output: number;
  json?: boolean;
}

const STORED_ELSEWHERE = ["previous_response_id", "conversation", "cachedContent"];
const MOST_TURNS = 1_000_000;
const MOST_TOKENS = 100_000_000;

const EXAMPLES = `
Prices are USD per million tokens: those stated here, else the settings file's, else the catalog's.

Examples:
  dragoman cost --tokens 10000 --turns 20 --input-price 0.60
  dragoman cost --tokens 20k --growth 5k --output 800 --turns 60 --model gpt-5.6-terra,claude-sonnet-5
  dragoman cost --model claude-sonnet-5 threads.jsonl`;

export function defineCost(command: Command): void {
  const count = (flags: string, description: string, most: number, usual?: number) =>
    new Option(flags, description).argParser((text) => wholeNumber(text, most)).default(usual);
  const addModels = (list: string, earlier: string[] = []) => [...earlier, ...list.split(",").map((id) => id.trim())];
  command
    .description("Price stored histories, or a conversation of a stated shape, with and without caching.")
    .argument("[file]", "requests or histories, as for convert (default: standard input)")
    .option("-m, --model <ids>", "one model, or several with commas between them", addModels)
    .addOption(formatOption("--from <format>", "the file's format, where its shape does not tell"))
    .addOption(count("--tokens <count>", "in place of a file: the input tokens of the first call", MOST_TOKENS))
    .addOption(count("--turns <count>", "with --tokens: how many calls", MOST_TURNS, 1))
    .addOption(count("--growth <count>", "with --tokens: the input that each call adds to the last", MOST_TOKENS, 0))
    .addOption(count("--output <count>", "the tokens of each answer that is not in the file", MOST_TOKENS, 0))
    .option("--input-price <usd>", "the price of input", usd)
    .option("--output-price <usd>", "the price of output", usd)
    .option("--cache-read-price <usd>", "the price of cached input", usd)
    .addOption(configOption())
    .option("--json", "print the result as JSON")
    .addHelpText("after", EXAMPLES)
    .action(run);
}

async function run(path: string | undefined, options: Options): Promise<void> {
  const { tokens, turns, growth, output } = options;
  if (tokens === undefined ? turns !== 1 || growth !== 0 : path !== undefined)
    throw new Error("Give either a file, or a shape that starts with --tokens.");
  const priced = await pricesFor(options);
  if (tokens === undefined) await addHistories(path, priced, options);
  else {
    const calls = Array.from({ length: turns }, (_, turn): CallSize => ({ input: tokens + turn * growth, output }));
    for (const { tally } of priced) tally.addConversation(calls);
  }
  const hasOutputPrice = options.inputPrice === undefined || options.outputPrice !== undefined;
  const results = priced.map((each) => rowOf(each, hasOutputPrice));
  if (!hasOutputPrice && results.some(({ outputTokens }) => outputTokens > 0))
    throw new Error("There is output to price as well. Add --output-price.");
  if (options.json) console.log(JSON.stringify(results, undefined, 2));
  else print(results, tokens === undefined);
}

async function addHistories(path: string | undefined, priced: Priced[], { from, output }: Options): Promise<void> {
  const { readSource, sourceOf } = await import("../toolkit/convert/source.ts");
  const { tokenizeRequest } = await import("../resources/tokenizer.ts");
  const file = new HistoryFile(path);
  const waiting: { request: Request; place: string }[] = [];
  const read = (value: unknown, place: string) => {
    const source = sourceOf(value, { from, as: "request" });
    const elsewhere = STORED_ELSEWHERE.find((field) => source.body[field]);
    if (elsewhere) throw invalidRequest(elsewhere, "names tokens that are not in the file. Price the whole history.");
    waiting.push({ request: readSource(source), place });
  };
  const count = async () => {
    for (const { request, place } of waiting.splice(0)) {
      const calls = await callsBehind(request, tokenizeRequest, output);
      for (const { tally } of priced) tally.addConversation(calls, place);
    }
  };
  await file.read((found) => file.each(found, (value, index) => read(value, placeOf(found, index))), count);
}

function rowOf({ model, prices, tally }: Priced, hasOutputPrice: boolean) {
  const estimate = tally.estimate();
  const tiers = estimate.tiers.map((tier) => ({ ...tier, output: hasOutputPrice ? tier.output : undefined }));
  return { model, prices, ...estimate, tiers };
}

function print(results: ReturnType<typeof rowOf>[], isCounted: boolean): void {
  const figure = (count: number) => count.toLocaleString("en-US");
  const rows = results.map(({ model, prices, calls, inputTokens, outputTokens, uncached, cached }) => [
    model,
    prices,
    ...[calls, inputTokens, outputTokens].map(figure),
    `$${uncached}`,
    `$${cached}`,
  ]);
  console.log(columns([["MODEL", "PRICES", "CALLS", "INPUT", "OUTPUT", "NO CACHING", "WITH CACHING"], ...rows]));
  for (const { model, tiers } of results) {
    for (const { aboveInputTokens, input, output, firstCall, place, calls } of tiers) {
      const first = `call ${figure(firstCall)}${place ? ` of the history on ${place}` : ""}`;
      const rates = `$${input} in${output === undefined ? "" : ` and $${output} out`}`;
      console.log(
        `Warning: on ${model}, ${figure(calls)} of the calls, from ${first}, pass ${figure(aboveInputTokens)} input tokens. ` +
          `All of such a call costs ${rates} per million. Trim the history to stay below.`,
      );
    }
  }
  if (results.some(({ prices, cached, uncached, calls }) => prices === "stated" && cached === uncached && calls > 1))
    console.log("To price caching, add --cache-read-price or a catalog model.");
  if (isCounted) console.log("Token counts are estimates, and leave out reasoning that the history does not show.");
}

function wholeNumber(text: string, most: number): number {
  const match = /^(\d+|\d{1,3}(?:[,_]\d{3})+)(k?)$/i.exec(text);
  const value = Number(match?.[1]?.replace(/\D/g, "")) * (match?.[2] ? 1000 : 1);
  if (value <= most) return value;
  throw new InvalidArgumentError(`Give a whole number up to ${most}, such as 10000 or 10k.`);
}

function usd(text: string): number {
  if (/^\$?(?:\d{1,6}|\d{0,6}\.\d{1,6})$/.test(text)) return Number(text.replace("$", ""));
  throw new InvalidArgumentError("Give USD per million tokens, with a point and at most six decimals, such as 0.60.");
}
