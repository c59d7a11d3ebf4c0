import { Readable } from "node:stream";

type Records = readonly Record<string, unknown>[];

// A spreadsheet runs a cell that starts like this. The full-width =, +, - and @ count in some locales.
const FORMULA = /^[\t\r\n]|^\s*[=+\-@\uff1d\uff0b\uff0d\uff20]/;

/** A reply that is a CSV file, written as its pages arrive. */
export class CsvFile {
  readonly name: string;
  readonly body: Readable;

  constructor(name: string, columns: readonly string[], pages: Iterable<Records> | AsyncIterable<Records>) {
    this.name = name;
    this.body = Readable.from(lines(columns, pages), { objectMode: false });
  }
}

async function* lines(columns: readonly string[], pages: Iterable<Records> | AsyncIterable<Records>) {
  yield `${columns}\r\n`;
  for await (const page of pages) {
    yield page.map((record) => `${columns.map((column) => cell(record[column]))}\r\n`).join("");
  }
}

function cell(value: unknown): string {
  if (value === null || value === undefined) return "";
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return `"${FORMULA.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
}
