import { type Call, header, World } from "./call.ts";
import { Refusal } from "./refusal.ts";

/** Only a file's description is kept; its bytes are counted and dropped. */
export interface StoredFile {
  id: string;
  name: string;
  mimeType: string;
  size: number;
  purpose?: string;
}

/** Keyed by id. Each vendor's ids have a prefix of their own. */
export const files = World.shelf<StoredFile>();

export function filesOf(call: Call, prefix: string): StoredFile[] {
  return [...files(call).values()].filter(({ id }) => id.startsWith(prefix));
}

export function findFile(call: Call, prefix: string, id: string): StoredFile | undefined {
  return id.startsWith(prefix) ? files(call).get(id) : undefined;
}

export function isUnknownFile(call: Call, prefix: string, id: unknown): boolean {
  return typeof id === "string" && !call.world.options.trusting && !findFile(call, prefix, id);
}

const keptPerPart = 4096;

/** Reads a multipart upload as it arrives, keeping only the start of each part. Logs its description as the body. */
export async function readMultipart(call: Call): Promise<Omit<StoredFile, "id">> {
  const boundary = header(call, "content-type")?.match(/boundary="?([^";]+)/)?.[1];
  const delimiter = Buffer.from(`\r\n--${boundary}`);
  const newPart = () => ({ start: Buffer.alloc(0), length: 0 });
  let part = newPart();
  const parts = [part];
  const take = (bytes: Buffer) => {
    if (part.length < keptPerPart) part.start = Buffer.concat([part.start, bytes.subarray(0, keptPerPart)]);
    part.length += bytes.length;
  };
  let pending = Buffer.from("\r\n");
  for await (const chunk of call.incoming) {
    pending = Buffer.concat([pending, chunk]);
    for (let end = pending.indexOf(delimiter); end >= 0; end = pending.indexOf(delimiter)) {
      take(pending.subarray(0, end));
      part = newPart();
      parts.push(part);
      pending = pending.subarray(end + delimiter.length);
    }
    take(pending.subarray(0, -delimiter.length));
    pending = pending.subarray(-delimiter.length);
  }

  const fields = parts.slice(0, -1).map(({ start, length }) => {
    const bodyAt = start.indexOf("\r\n\r\n") + 4;
    return { head: start.toString("utf8", 0, bodyAt), value: start.toString("utf8", bodyAt), size: length - bodyAt };
  });
  const field = (name: string) => fields.find(({ head }) => head.includes(`; name="${name}"`));
  const file = field("file");
  if (!file) throw new Refusal("an upload has a file", { message: "'file' is a required property", param: "file" });
  const upload = {
    name: file.head.match(/filename="([^"]*)"/)?.[1] ?? "upload",
    mimeType: file.head.match(/content-type: *(\S+)/i)?.[1] ?? "application/octet-stream",
    size: file.size,
    purpose: field("purpose")?.value,
  };
  call.record.body = upload;
  return upload;
}
