import { isUtf8 } from "node:buffer";
import { parseJson } from "../conversation/json.ts";

const LARGEST_RECORD = 256 * 2 ** 20;
const NEWLINE = 0x0a;
const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/g;
const OPENS = /^[[{]/;
const AWAITS_VALUE = /[,:[]$/;
const NOT_UTF8 = "This is not UTF-8 text. Save the file as UTF-8.";

interface RecordListener {
  /** `line` is where the record begins. */
  record(value: unknown, line: number, isMultiline: boolean): void;
  fault(problem: string, line: number): void;
}

/** Splits bytes into JSON values: one to a line, or each spread over many. It holds only one at a time. */
export class RecordReader {
  private readonly listener: RecordListener;
  private line = 0;
  private partial: Buffer[] = [];
  private partialSize = 0;
  /** Once a line has held a whole value, a line that does not is a broken one. */
  private isJsonLines = false;
  /** Lines that are not UTF-8. Their brackets still show where the value ends, but it is never parsed. */
  private garbled: number[] = [];
  private open?: { start: number; lines: string[]; last: string; depth: number; size: number };

  constructor(listener: RecordListener) {
    this.listener = listener;
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      this.endLine(chunk.subarray(start, end));
      start = end + 1;
    }
    this.partialSize += chunk.length - start;
    if (start < chunk.length) this.partial.push(chunk.subarray(start));
    if (this.partialSize + (this.open?.size ?? 0) > LARGEST_RECORD) {
      const line = this.open?.start ?? this.line + 1;
      throw new Error(`line ${line}: this value is larger than 256 MB. Put one history on each line.`);
    }
  }

  end(): void {
    this.endLine(Buffer.alloc(0));
    this.close();
  }

  private endLine(tail: Buffer): void {
    const bytes = this.partial.length ? Buffer.concat([...this.partial.splice(0), tail]) : tail;
    this.partialSize = 0;
    this.line++;
    if (!isUtf8(bytes)) {
      // No JSON text holds a zero byte, so the lines that follow would each fail too.
      if (this.line === 1 && bytes.includes(0)) throw new Error(`line 1: ${NOT_UTF8}`);
      this.garbled.push(this.line);
    }
    this.take(bytes.toString());
  }

  private take(written: string): void {
    // Trimming also removes a byte-order mark and a carriage return.
    const text = written.trim();
    if (this.open && OPENS.test(written) && !AWAITS_VALUE.test(this.open.last)) this.close();
    if (!this.open) {
      if (!text) return;
      if (this.isJsonLines || !OPENS.test(text) || depthChange(text) <= 0) {
        this.parse(text, this.line, false);
        return;
      }
      this.open = { start: this.line, lines: [], last: "", depth: 0, size: 0 };
    }
    this.open.lines.push(text);
    this.open.last = text || this.open.last;
    this.open.size += text.length;
    this.open.depth += depthChange(text);
    if (this.open.depth <= 0) this.close();
  }

  private close(): void {
    if (!this.open) return;
    const { start, lines, depth } = this.open;
    this.open = undefined;
    const filled = lines.filter(Boolean);
    // A first line that was cut short after a comma or a colon has taken in the whole line that follows it.
    if (depth > 0 && filled.length === 2 && depthChange(filled[1] ?? "") === 0 && OPENS.test(filled[1] ?? "")) {
      for (const [offset, text] of lines.entries()) if (text) this.parse(text, start + offset, false);
    } else this.parse(lines.join("\n"), start, filled.length > 1);
  }

  private parse(text: string, line: number, isMultiline: boolean): void {
    if (this.garbled.length && this.refuseGarbled(line + text.split("\n").length)) return;
    let value: unknown;
    try {
      value = parseJson(text);
    } catch (error) {
      const { message } = error as Error;
      const before = text.slice(0, Number(/at position (\d+)/.exec(message)?.[1] ?? 0));
      const cause = message
        .replace(/(?: in JSON)? at position.*|, \S*".* is not valid JSON$/s, "")
        .replace(/\s+/g, " ");
      const advice = cause.includes("after JSON") ? " Put each value on its own line, ended by LF or CRLF." : "";
      this.listener.fault(`This is not valid JSON: ${cause}.${advice}`, line + before.split("\n").length - 1);
      return;
    }
    this.isJsonLines ||= !isMultiline;
    this.listener.record(value, line, isMultiline);
  }

  private refuseGarbled(nextLine: number): boolean {
    const [first = nextLine] = this.garbled;
    if (first >= nextLine) return false;
    this.garbled = this.garbled.filter((line) => line >= nextLine);
    this.listener.fault(NOT_UTF8, first);
    return true;
  }
}

function depthChange(line: string): number {
  let change = 0;
  for (const character of line.replace(STRING, "")) {
    if (character === "{" || character === "[") change++;
    else if (character === "}" || character === "]") change--;
  }
  return change;
}
