// Counting, embeddings and large inputs.
import { randomBytes } from "node:crypto";
import { compare } from "../harness/compare.ts";
import { type Call, sendOnce } from "../harness/load.ts";
import { options } from "../harness/options.ts";
import { callTo, Gateway, Mock, startRelay } from "../harness/rig.ts";
import { figure, megabytes, table } from "../harness/table.ts";
import { FORMATS, nameOf, type Pair, promptOf } from "../inputs/clients.ts";
import { agentTurn, KB, shortReply } from "../inputs/conversations.ts";
import { Writer } from "../inputs/text.ts";
import { COUNTED_TOKENS, EMBEDDED_TEXTS } from "../mock/side-replies.ts";

export async function resources(): Promise<void> {
  const mock = await Mock.start();
  const [gateway, relay] = [await Gateway.start(mock), await startRelay(mock)];
  const row = table("Counting and embeddings", "Work", "Dragoman, µs", "Relay, µs", "Times the relay");
  const measure = async (work: string, path: string, body: object, expected: string) => {
    const { ours, bare } = await compare({
      ours: gateway.request(path, body, expected),
      bare: { program: relay, call: callTo(relay, "", path, body) },
    });
    row(work, figure(ours.cpu), figure(bare.cpu), figure(ours.cpu / bare.cpu, "x"));
  };

  for (const upstream of ["messages", "responses", "chat"] as const) {
    const pair: Pair = { client: "messages", upstream };
    const { body } = promptOf(pair, await agentTurn(gateway, mock, pair, 200 * KB));
    const [by, expected] = upstream === "chat" ? ["tokenizer", "input_tokens"] : ["provider", `${COUNTED_TOKENS}`];
    const counted = { ...body, max_tokens: undefined, stream: undefined };
    await measure(`Counting 200 KB by the ${by}, ${nameOf(pair)}`, "/v1/messages/count_tokens", counted, expected);
  }
  const writer = new Writer("mixed");
  const input = Array.from({ length: EMBEDDED_TEXTS }, () => writer.prose(8));
  const models = { "passed through": "text-embedding-3-small", "from Gemini": "gemini-embedding-2" };
  for (const [route, model] of Object.entries(models)) {
    const work = `${EMBEDDED_TEXTS} embeddings of 1,536 numbers, ${route}`;
    await measure(work, "/v1/embeddings", { model, input }, `"index":${EMBEDDED_TEXTS - 1}`);
  }
}

export async function uploads(): Promise<void> {
  const mock = await Mock.start();
  await mock.answer(shortReply());
  const row = table("Large inputs", "Work", "Time, ms", "Memory added, MB", "Longest stall, ms");
  const measure = async (work: string, callOn: (gateway: Gateway) => Call) => {
    const gateway = await Gateway.start(mock);
    const call = callOn(gateway);
    const { ms, grownBytes, stallMs } = await gateway.program.watch(() => sendOnce(call));
    row(work, figure(ms), figure(megabytes(grownBytes)), figure(stallMs));
    await gateway.program.stop();
  };

  const fileMb = options.quick ? 50 : 500;
  await measure(`A file of ${fileMb} MB`, (gateway) => upload(gateway, fileMb * 2 ** 20));
  const url = `data:image/png;base64,${randomBytes(20 * 2 ** 20).toString("base64")}`;
  const history = [{ role: "user", content: [{ type: "image_url", image_url: { url } }] }];
  for (const upstream of FORMATS.filter((format) => format !== "chat")) {
    const prompt = promptOf({ client: "chat", upstream }, { system: "Describe the image.", history });
    await measure(`An image of 20 MB, ${nameOf(prompt)}`, (gateway) => gateway.entrant(prompt).call);
  }
}

function upload(gateway: Gateway, bytes: number): Call {
  const part = (name: string) => `--edge\r\ncontent-disposition: form-data; name=${name}\r\n\r\n`;
  const head = `${part('"purpose"')}user_data\r\n${part('"file"; filename="data.bin"')}`;
  const body = Buffer.concat([Buffer.from(head), Buffer.alloc(bytes), Buffer.from("\r\n--edge--\r\n")]);
  const headers = { authorization: `Bearer ${gateway.key}`, "content-type": "multipart/form-data; boundary=edge" };
  return { ...gateway.call("/v1/files", undefined, `"bytes":${body.length}`), headers, body };
}
