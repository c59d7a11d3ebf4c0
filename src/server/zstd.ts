import { Decompress } from "fzstd";

const MAGIC = 0xfd2fb528;
/** The most that RFC 9659 allows in HTTP. */
const LARGEST_WINDOW = 8 * 1024 * 1024;
/** What a block costs at the least, in bytes copied. */
const BLOCK_COST = 128 * 1024;
const MOST_COPIES = 64;

/** Decodes data that may grow to `limit` bytes. `onPiece` can throw to stop it. */
export function unzstd(bytes: Buffer, limit: number, onPiece: (piece: Uint8Array) => void): void {
  // The decoder moves its whole window after each block, so a few bytes could otherwise keep it busy for minutes.
  let allowance = limit * MOST_COPIES;
  for (let start = 0; start < bytes.length; ) {
    const frame = measureFrame(bytes, start);
    allowance -= frame.blocks * Math.max(frame.window, BLOCK_COST);
    if (frame.window > LARGEST_WINDOW || allowance < 0) throw new Error("The frame costs too much to decode.");
    new Decompress(onPiece).push(bytes.subarray(start, frame.end), true);
    start = frame.end;
  }
}

/** Reads the headers of one frame, as RFC 8878 lays them out. */
function measureFrame(bytes: Buffer, start: number): { window: number; blocks: number; end: number } {
  if (bytes.readUInt32LE(start) !== MAGIC) throw new Error("This is not a frame.");
  const flags = bytes.readUInt8(start + 4);
  const isSingleSegment = (flags & 0x20) !== 0;
  const sizeAt = start + (isSingleSegment ? 5 : 6) + ((1 << (flags & 3)) >> 1);
  const sizeLength = flags >> 6 ? 1 << (flags >> 6) : Number(isSingleSegment);
  const descriptor = bytes.readUInt8(start + 5);
  const window = isSingleSegment
    ? bytes.readUIntLE(sizeAt, Math.min(sizeLength, 6))
    : 2 ** (10 + (descriptor >> 3)) * (1 + (descriptor & 7) / 8);
  let end = sizeAt + sizeLength;
  for (let blocks = 1; ; blocks++) {
    const header = bytes.readUIntLE(end, 3);
    const isOneRepeatedByte = ((header >> 1) & 3) === 1;
    end += 3 + (isOneRepeatedByte ? 1 : header >> 3);
    if (header & 1) return { window, blocks, end: end + (flags & 4) };
  }
}
