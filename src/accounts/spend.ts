import { type Kysely, sql } from "kysely";
import type { Tables } from "../store/schema.ts";
import { DAY } from "./periods.ts";
import { costOf, ROLLUPS, SUMMANDS, WATERMARK } from "./rollups.ts";

/** What each key has spent since the start of a budget period, to the last committed request. */
export async function spentSince(db: Kysely<Tables>, keyIds: string[], since: number): Promise<Map<string, bigint>> {
  if (keyIds.length === 0) return new Map();
  const rollup = since === 0 ? ROLLUPS.keyTotals : ROLLUPS.keyDays;
  // Naming each day lets the index go straight to the key's rows. One more covers another gateway's fast clock.
  const days = since === 0 ? 1 : Math.floor((Date.now() - since) / DAY) + 2;
  const starts = Array.from({ length: days }, (_, day) => since + day * DAY);
  const isOfKeys = sql`key_id in (${sql.join(keyIds)})`;
  const { rows } = await sql<{ key_id: string; cost_micros: number; cost_picos: number }>`
    select key_id, sum(cost_micros) as cost_micros, sum(cost_picos) as cost_picos from (
      select key_id, cost_micros, cost_picos from usage
      where rollup = ${rollup.id} and start in (${sql.join(starts)}) and ${isOfKeys}
      union all
      select key_id, ${sql.raw(SUMMANDS.cost_micros)}, ${sql.raw(SUMMANDS.cost_picos)} from ledger
      where seq > ${WATERMARK} and at >= ${since} and ${isOfKeys}
    ) as charges group by key_id`.execute(db);
  return new Map(rows.map((row) => [row.key_id, costOf(row)]));
}
