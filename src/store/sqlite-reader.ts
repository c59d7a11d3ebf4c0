import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import type { Row, Session } from "./engine.ts";

// The thread's program is text so that it runs alike from source and from the bundle.
const PROGRAM = `
  const { parentPort, workerData } = require("node:worker_threads");
  const connection = new (require(workerData.driver))(workerData.path);
  connection.exec("pragma busy_timeout = 5000; pragma query_only = on");
  parentPort.on("message", (query) => {
    if (!query) return parentPort.close();
    try {
      parentPort.postMessage({ rows: JSON.stringify(connection.prepare(query.sql).all(query.parameters)) });
    } catch (error) {
      parentPort.postMessage({ error: error.message });
    }
  });`;

interface Answer {
  rows?: string;
  error?: string;
}

/** Runs long reads on a thread of their own, started by the first of them. It returns text and numbers only. */
export class SqliteReader implements Session {
  readonly #path: string;
  readonly #waiting: ((answer: Answer) => void)[] = [];
  #thread?: Worker;

  constructor(path: string) {
    this.#path = path;
  }

  async query(sql: string, parameters: unknown[]): Promise<{ rows: Row[] }> {
    this.#thread ??= this.#start();
    this.#thread.ref();
    this.#thread.postMessage({ sql, parameters });
    const { rows, error } = await new Promise<Answer>((resolve) => this.#waiting.push(resolve));
    if (rows === undefined) throw new Error(error);
    return { rows: JSON.parse(rows) };
  }

  release(): void {}

  async close(): Promise<void> {
    const thread = this.#thread;
    if (!thread) return;
    this.#thread = undefined;
    thread.ref();
    thread.postMessage(undefined);
    await new Promise((resolve) => thread.once("exit", resolve));
  }

  #start(): Worker {
    const workerData = { driver: createRequire(import.meta.url).resolve("libsql"), path: this.#path };
    return new Worker(PROGRAM, { eval: true, execArgv: [], workerData })
      .on("message", (answer: Answer) => {
        this.#waiting.shift()?.(answer);
        if (this.#waiting.length === 0) this.#thread?.unref();
      })
      .on("error", ({ message }) => {
        this.#thread = undefined;
        for (const answer of this.#waiting.splice(0)) answer({ error: message });
      });
  }
}
