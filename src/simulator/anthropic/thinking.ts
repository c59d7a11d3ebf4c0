import { Refusal } from "../refusal.ts";
import { sealer } from "../signatures.ts";
import { digest, type JsonObject, newId, ofType } from "../values.ts";
import type { ContentBlock, Request } from "./request.ts";

interface Claims {
  /** A digest of the text, unless it was withheld. */
  text?: string;
  redacted: boolean;
  rank: number;
  /** The reply it was part of, its place among that reply's thinking blocks, and their number. */
  reply: string;
  index: number;
  count: number;
  /** On prefix-bound models: a digest of all that came before, and which thinking block came last. */
  prefix?: string;
  follows?: string;
}

/** How far the model has read. */
export interface Reading {
  prefix: string;
  lastThought?: string;
  transformations: JsonObject[];
}

const seal = sealer<Claims>("anthropic thinking");
const nameOf = ({ reply, index }: Claims) => `${reply}.${index}`;
const isThought = (block: ContentBlock) => block.type === "thinking" || block.type === "redacted_thinking";
const signatureOf = (block: ContentBlock & { type: "thinking" | "redacted_thinking" }) =>
  block.type === "thinking" ? block.signature : block.data;

function extend({ model }: Request, prefix: string, role: string, block: ContentBlock): string {
  return model.prefixBound ? digest([role, { ...block, citations: null, caller: null }], prefix) : prefix;
}

/** Checks every thinking block that came back, and drops those that the model cannot or need not keep. */
export function readThinking(request: Request): Reading {
  const { call, body, model } = request;
  const prefix = model.prefixBound ? digest([body.system, body.tools.filter((tool) => !tool.defer_loading)]) : "";
  const reading: Reading = { prefix, transformations: [] };
  const dropsMismatches =
    body.thinking &&
    "block_binding" in body.thinking &&
    body.thinking.block_binding?.prefix_mismatch_behavior === "drop_block";
  checkLatestTurn(request);

  for (const { block, role, path } of request.blocks) {
    if (!isThought(block)) {
      reading.prefix = extend(request, reading.prefix, role, block);
      continue;
    }
    const invalid = `${path}: Invalid \`${block.type === "thinking" ? "signature" : "data"}\` in \`${block.type}\` block`;
    const claims = seal.verify(call, signatureOf(block));
    if (!claims && call.world.options.trusting) continue;
    if (!claims || isEdited(block, claims)) throw new Refusal("a signature is genuine", invalid);

    const drop = (reason: string) => reading.transformations.push({ type: "thinking_dropped", path, reason });
    const leavesGap = reading.lastThought !== undefined && claims.follows !== reading.lastThought;
    if (claims.rank > model.rank) drop("model_binding_mismatch");
    else if (!model.prefixBound || !claims.prefix) continue;
    else if (claims.prefix === reading.prefix && !leavesGap) reading.lastThought = nameOf(claims);
    else if (dropsMismatches) drop("prefix_binding_mismatch");
    else {
      const advice = 'Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to "drop_block".';
      throw new Refusal(
        "thinking follows the prefix it was made for",
        `${invalid}. The block is bound to a different conversation. ${advice}`,
      );
    }
  }
  return reading;
}

function isEdited(block: ContentBlock, { text, redacted }: Claims): boolean {
  if (block.type !== "thinking") return !redacted;
  return redacted || (text !== undefined && text !== digest(block.thinking));
}

function checkLatestTurn({ runs }: Request): void {
  const latest = runs.findLast(({ role }) => role === "assistant");
  let expected = 0;
  let intact = true;
  for (const block of ofType(latest?.blocks ?? [], "thinking", "redacted_thinking")) {
    const claims = seal.open(signatureOf(block));
    if (!claims) return;
    intact &&= claims.index === expected && !isEdited(block, claims);
    expected = (claims.index + 1) % claims.count;
  }
  if (intact && expected === 0) return;
  throw new Refusal(
    "the latest turn's thinking is untouched",
    `${latest?.path}: \`thinking\` or \`redacted_thinking\` blocks in the latest assistant message cannot be modified. These blocks must remain as they were in the original response.`,
  );
}

/** Fills in the signatures of a reply, and withholds its thinking where the display says so. */
export function signThinking(request: Request, reading: Reading, content: ContentBlock[]): void {
  const { call, body, model } = request;
  const display = body.thinking && "display" in body.thinking ? body.thinking.display : undefined;
  const omitted = display ? display === "omitted" : model.omitsThinking;
  const thoughts = content.filter(isThought);
  const reply = newId("", 8);
  let { prefix, lastThought } = reading;
  for (const block of content) {
    if (!isThought(block)) {
      prefix = extend(request, prefix, "assistant", block);
      continue;
    }
    const claims: Claims = {
      text: block.type === "thinking" && !omitted ? digest(block.thinking) : undefined,
      redacted: block.type !== "thinking",
      rank: model.rank,
      reply,
      index: thoughts.indexOf(block),
      count: thoughts.length,
      ...(model.prefixBound && { prefix, follows: lastThought }),
    };
    lastThought = nameOf(claims);
    const signature = seal.sign(call, claims);
    Object.assign(
      block,
      block.type === "thinking" ? { signature, thinking: omitted ? "" : block.thinking } : { data: signature },
    );
  }
}
