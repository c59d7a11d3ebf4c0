import { mintId } from "../../conversation/ids.ts";
import { isObject, type JsonObject } from "../../conversation/json.ts";
import { asList, asObjects, asText } from "../../conversation/loose.ts";
import { CallSorter } from "./call-sorter.ts";

/** Supplies what a relayed stream lacks and OpenAI's SDK cannot do without. A stream in good order is left as it is. */
export class ChunkRepair {
  private sorter?: CallSorter;
  /** The latest chunk of a choice that has not finished. */
  private unfinished?: JsonObject;
  private hasRole = false;
  private hasFinished = false;

  /** Changes the chunk in place, and says whether it had to. */
  repair(chunk: JsonObject): boolean {
    // The SDK ignores the usage of a chunk that has no id.
    const lacksId = chunk.id === "" && Boolean(chunk.usage);
    if (lacksId) chunk.id = mintId("chatcmpl");
    return this.repairChoice(chunk) || lacksId;
  }

  private repairChoice(chunk: JsonObject): boolean {
    const choice = asList(chunk.choices).find((given) => isObject(given) && !given.index);
    if (!isObject(choice)) return false;
    this.hasFinished ||= Boolean(choice.finish_reason);
    this.unfinished = this.hasFinished ? undefined : chunk;
    const { delta } = choice;
    if (!isObject(delta)) return false;
    let isChanged = !this.hasRole && !delta.role;
    if (isChanged) delta.role = "assistant";
    this.hasRole = true;
    if (Array.isArray(delta.content)) {
      Object.assign(delta, flattened(asObjects(delta.content)));
      isChanged = true;
    }
    if (delta.tool_calls) {
      for (const call of asObjects(delta.tool_calls)) isChanged = this.repairCall(call) || isChanged;
    }
    return isChanged;
  }

  /** The finishing chunk, where the server has ended without one. */
  missingEnd(): JsonObject | undefined {
    if (!this.unfinished) return undefined;
    const { id, object, created, model } = this.unfinished;
    const choices = [{ index: 0, delta: {}, finish_reason: this.sorter ? "tool_calls" : "stop" }];
    return { id, object, created, model, choices };
  }

  private repairCall(fragment: JsonObject): boolean {
    this.sorter ??= new CallSorter();
    const { call, isNew } = this.sorter.sort(fragment);
    if (fragment.index === call.position && (!isNew || (fragment.id && fragment.type))) return false;
    fragment.index = call.position;
    if (isNew) {
      fragment.id ||= mintId("call");
      fragment.type ||= call.freeform ? "custom" : "function";
    }
    return true;
  }
}

/** Mistral streams lists, with the reasoning inside them, where clients join strings. */
function flattened(blocks: JsonObject[]): JsonObject {
  const textIn = (list: JsonObject[]) => list.map(({ text }) => asText(text)).join("");
  const reasoning = textIn(blocks.flatMap(({ thinking }) => asObjects(thinking)));
  return { content: textIn(blocks), reasoning_content: reasoning || undefined };
}
