import { existsSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { replay } from "./replay.ts";

const { values, positionals } = parseArgs({ allowPositionals: true, options: { list: { type: "boolean" } } });
const [folder] = positionals;
if (!folder || !existsSync(join(folder, "chat"))) {
  console.error("Usage: npm run replay -- FOLDER [--list]\nFOLDER holds chat, responses, messages and gemini.");
  process.exit(2);
}

const { recordings, generations, checks } = await replay(folder);
console.log(`${recordings} recordings, of which ${generations} are generations. The rest read, count or compact.`);
for (const [title, tally] of Object.entries(checks)) console.log(`\n${tally.describe(title, values.list)}`);
if (generations === 0 || Object.values(checks).some(({ losses }) => losses.length)) process.exitCode = 1;
