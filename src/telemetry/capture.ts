// Keeps what a client sent and what went to the provider, for a short time, while `log.capture_bodies` is on.
import { sql } from "kysely";
import { SECRET_PREFIX } from "../accounts/keys.ts";
import { HOUR } from "../accounts/periods.ts";
import { isObject, type JsonObject, parseJson, stringifyJson } from "../conversation/json.ts";
import type { Gateway, Settled } from "../exchange/gateway.ts";
import type { CallBody } from "../providers/provider.ts";
import type { Settings } from "../settings/schema.ts";
import { Repeater } from "../store/repeat.ts";

const LARGEST_BODY = 2 ** 20;
const LARGEST_TOTAL = 256 * 2 ** 20;
/** Strings are cut to the first of these lengths at which the body fits. */
const STRING_LIMITS = [50_000, 2000, 100];
const SWEEP_EVERY_MS = 60_000;
const ERASE_AT_ONCE = 200;

const HIDDEN = "[hidden]";
const SECRET_NAME = /^(?:authorization(?:_token)?|api[-_]?key|access_?token|password|secret)$/i;
const GATEWAY_KEY = new RegExp(`${SECRET_PREFIX}[0-9a-f]{16,}`, "g");
/** Shorter keys are placeholders, and hiding them would garble the prompt. */
const SHORTEST_SECRET = 12;

/** Starts to capture. The sweep runs even while capture is off, so that what was kept earlier still expires. */
export function captureBodies(gateway: Gateway): Repeater {
  const onError = (err: unknown) => gateway.log.error({ err }, "Captured bodies could not be written or erased.");
  let room = LARGEST_TOTAL;
  gateway.observers.push(({ entry, bodies }) => {
    if (!gateway.settings.log.capture_bodies || !bodies || room <= 0) return;
    const kept = keptOf(bodies, secretsOf(gateway.settings));
    room -= kept.size;
    const row = { id: entry.id, at: Date.now(), ...kept };
    gateway.accounts.database.commit([{ table: "captures", row }]).catch(onError);
  });
  const sweep = async () => {
    await sweepCaptures(gateway);
    room = LARGEST_TOTAL;
  };
  return new Repeater(SWEEP_EVERY_MS, sweep, onError);
}

export function findCapture({ accounts, settings }: Gateway, id: string) {
  const captures = accounts.database.query.selectFrom("captures").selectAll();
  return captures.where("id", "=", id).where("at", ">", expiredUpTo(settings)).executeTakeFirst();
}

/** Erases what has expired, and the oldest of the rest where the total is too large. */
export async function sweepCaptures({ accounts: { database }, settings }: Gateway, largestTotal = LARGEST_TOTAL) {
  if (await database.isEmpty("captures")) return;
  const { rows } = await sql<{ at: number | null }>`
    select max(at) as at from (select at, sum(size) over (order by at desc) as total from captures) as newest
    where total > ${largestTotal}`.execute(database.reader);
  const upTo = Math.max(rows[0]?.at ?? 0, expiredUpTo(settings));
  const oldest = database.reader.selectFrom("captures").select("id").where("at", "<=", upTo).limit(ERASE_AT_ONCE);
  for (let some = await oldest.execute(); some.length > 0; some = await oldest.execute()) {
    await database.commit(some.map(({ id }) => ({ table: "captures", removeId: id })));
  }
}

function expiredUpTo({ log }: Settings): number {
  return Math.floor(Date.now() - log.capture_retention_hours * HOUR);
}

function secretsOf({ admin_key = "", providers }: Settings): string[] {
  const theirs = Object.values(providers).flatMap((each) => [...each.api_key, each.secret_access_key ?? ""]);
  return [admin_key, ...theirs].filter((secret) => secret.length >= SHORTEST_SECRET);
}

function keptOf(bodies: NonNullable<Settled["bodies"]>, secrets: string[]) {
  const received = fitted(bodies.received, secrets);
  const sent = bodies.sent === undefined ? undefined : fitted(parseJson(textOf(bodies.sent)), secrets);
  return {
    size: received.size + (sent?.size ?? 0),
    shortened: Number(received.isShortened || sent?.isShortened === true),
    received: received.text,
    sent: sent?.text ?? null,
  };
}

function textOf(body: CallBody): string {
  return (Array.isArray(body) ? Buffer.concat(body) : body).toString();
}

/** The body without secrets, within the size limit, and still valid JSON. */
function fitted(body: unknown, secrets: string[]): { text: string | null; size: number; isShortened: boolean } {
  let isShortened = false;
  for (const limit of STRING_LIMITS) {
    const text = stringifyJson(
      withStrings(body, (given) => {
        const clean = secrets.reduce(
          (rest, secret) => rest.replaceAll(secret, HIDDEN),
          given.replace(GATEWAY_KEY, HIDDEN),
        );
        if (clean.length <= limit) return clean;
        isShortened = true;
        return `${clean.slice(0, limit)}… [${clean.length - limit} more characters]`;
      }),
    );
    const size = Buffer.byteLength(text);
    if (size <= LARGEST_BODY) return { text, size, isShortened };
  }
  return { text: null, size: 0, isShortened: true };
}

function withStrings(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((item) => withStrings(item, change));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([name, member]) => [name, isSecret(value, name) ? HIDDEN : withStrings(member, change)]),
  );
}

/** A hosted tool, such as an MCP server, carries its own credentials in the body. */
function isSecret(holder: JsonObject, name: string): boolean {
  if (name === "headers") return typeof (holder.server_url ?? holder.url) === "string";
  return typeof holder[name] === "string" && SECRET_NAME.test(name);
}
