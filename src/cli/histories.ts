// What the commands that read history files share.
import { fstatSync, openSync } from "node:fs";
import { GatewayError } from "../conversation/errors.ts";
import { asObject } from "../conversation/loose.ts";
import { printable } from "../toolkit/printable.ts";
import { RecordReader } from "../toolkit/records.ts";
import { chunksOf, report } from "./stdio.ts";

const PROGRESS_MS = { terminal: 500, log: 10_000 };
const ERASE_LINE = "\r\x1b[K";

interface Found {
  /** One history or request, or with `isCollection` each one in a JSON list of them. */
  values: unknown[];
  isCollection: boolean;
  isMultiline: boolean;
  line: number;
}

/** A file, or standard input, of requests or histories. Faults go to standard error and set the exit status. */
export class HistoryFile {
  records = 0;
  faults = 0;
  private readonly path?: string;
  private readonly descriptor: number;
  private showsProgress = false;

  constructor(path: string | undefined) {
    this.path = path === "-" ? undefined : path;
    this.descriptor = this.path === undefined ? 0 : open(this.path);
    const [input, output] = [fstatSync(this.descriptor), fstatSync(1)];
    if (!path && input.isCharacterDevice() && process.stdin.isTTY)
      throw new Error("Name a file, or pipe one in. Add --help for examples.");
    if (input.isDirectory())
      throw new Error(`${this.path ?? "The input"} is a folder. Name a JSON or JSON Lines file.`);
    if (input.isFile() && input.ino === output.ino && input.dev === output.dev)
      throw new Error("The output would go into the input file. Send it to another file.");
  }

  /** `onFound` hears of each value at once. Reading goes on when `afterChunk` has settled. */
  async read(onFound: (found: Found) => void, afterChunk: () => unknown): Promise<void> {
    const reader = new RecordReader({
      record: (value, line, isMultiline) => {
        const isCollection = Array.isArray(value) && isRecord(value[0]);
        onFound({ values: isCollection ? value : [value], isCollection, isMultiline, line });
      },
      fault: (problem, line) => {
        this.records++;
        this.fault(`line ${line}`, problem);
      },
    });
    const progress = this.progress();
    for (const chunk of chunksOf(this.descriptor)) {
      reader.push(chunk);
      progress(chunk.length);
      await afterChunk();
    }
    reader.end();
    await afterChunk();
    if (this.showsProgress) report(ERASE_LINE);
    if (this.records === 0) throw new Error(`${this.path ?? "The input"} is empty. Expected JSON or JSON Lines.`);
  }

  /** Works on each value, reports those that fail, and returns the results of the rest. */
  each<T>(found: Found, work: (value: unknown, index: number) => T): T[] {
    const results: T[] = [];
    for (const [index, value] of found.values.entries()) {
      this.records++;
      try {
        results.push(work(value, index));
      } catch (error) {
        if (!(error instanceof GatewayError || error instanceof RangeError)) throw error;
        const problem = error instanceof GatewayError ? error.message : "This is nested too deeply.";
        this.fault(placeOf(found, index), problem);
      }
    }
    return results;
  }

  private fault(place: string, problem: string): void {
    this.faults++;
    process.exitCode = 1;
    report(`${this.showsProgress ? ERASE_LINE : ""}${place}: ${printable(problem)}\n`);
  }

  private progress(): (bytes: number) => void {
    const { size } = fstatSync(this.descriptor);
    let done = 0;
    let shownAt = Date.now();
    return (bytes) => {
      done += bytes;
      if (Date.now() - shownAt < PROGRESS_MS.terminal) return;
      this.showsProgress = process.stderr.isTTY;
      if (!this.showsProgress && Date.now() - shownAt < PROGRESS_MS.log) return;
      shownAt = Date.now();
      const amount = this.path && size ? `${Math.floor((100 * done) / size)}%` : `${Math.floor(done / 1e6)} MB`;
      const text = `${amount}, ${this.records} read`;
      report(this.showsProgress ? ERASE_LINE + text : `${text}\n`);
    };
  }
}

export function placeOf({ isCollection, line }: Found, index: number): string {
  return isCollection ? `line ${line}, item ${index + 1}` : `line ${line}`;
}

function isRecord(value: unknown): boolean {
  const { messages, input, contents, role, type } = asObject(value);
  return Array.isArray(value) || (!role && !type && Boolean(messages ?? input ?? contents));
}

function open(path: string): number {
  try {
    return openSync(path, "r");
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new Error(
      code === "ENOENT" ? `There is no file ${path}. Check the path.` : `Cannot read ${path}: ${message}`,
    );
  }
}
