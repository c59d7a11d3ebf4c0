// Blocking reads and writes. Node's streams take longer to load than a small file takes to convert.
import { readSync, writeSync } from "node:fs";

const CHUNK_BYTES = 2 ** 18;

export function* chunksOf(descriptor: number): Generator<Buffer> {
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  for (;;) {
    const size = whenReady(() => readSync(descriptor, buffer));
    if (size === 0) return;
    yield Buffer.from(buffer.subarray(0, size));
  }
}

export function writeOutput(text: string): void {
  try {
    write("stdout", text);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    // The reader has left, as `head` does, so nothing more is wanted.
    if (code === "EPIPE" || code === "ECONNRESET") process.exit();
    throw new Error(`The output could not be written: ${message}`);
  }
}

export function report(text: string): void {
  try {
    write("stderr", text);
  } catch {
    // The output is still wanted, and the exit status tells of any fault.
  }
}

function write(name: "stdout" | "stderr", text: string): void {
  // A Windows console does not take UTF-8.
  if (process.platform === "win32" && process[name].isTTY) return void process[name].write(text);
  const descriptor = name === "stdout" ? 1 : 2;
  const bytes = Buffer.from(text);
  for (let done = 0; done < bytes.length; ) done += whenReady(() => writeSync(descriptor, bytes, done));
}

/** Another program can have made a shared pipe or terminal non-blocking. */
function whenReady(transfer: () => number): number {
  for (;;) {
    try {
      return transfer();
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}
