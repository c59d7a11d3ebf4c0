// Times the built library on the Chat request in standard input, and prints the microseconds for each call as JSON.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const { convert, translateRequest, validate } = await import(pathToFileURL(process.argv[2]).href);
const text = readFileSync(0, "utf8");
const { model } = JSON.parse(text);

const works = Object.entries({
  "JSON.parse and JSON.stringify": () => JSON.stringify(JSON.parse(text)),
  translateRequest: () => translateRequest(text, { from: "chat", to: "messages" }).json,
  convert: () => convert(text, { to: "messages", model }).json,
  validate: () => validate(text),
});

function time(work) {
  const before = process.cpuUsage();
  for (let count = 0; count < 100; count++) work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 100;
}

const rounds = Array.from({ length: 7 }, () => works.map(([, work]) => time(work)));
console.log(JSON.stringify(works.map(([name], column) => [name, rounds.map((round) => round[column])])));
