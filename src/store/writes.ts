import type { CompiledQuery, Insertable } from "kysely";
import { type EngineName, type Row, type Statement, storable } from "./engine.ts";
import type { Tables } from "./schema.ts";

type Insert = { [Name in keyof Tables]: { table: Name; row: Insertable<Tables[Name]> } }[keyof Tables];
type Removal = { table: keyof Tables; removeId: string };

/**
 * One change to the database. Inserts and removals by id merge with those of other callers, so they cost far less
 * than a query. Inserts merge while their rows have the same members: write `null` rather than leave one out.
 */
export type Write = Insert | Removal | CompiledQuery;

/** Writes to one table that share a statement. */
interface Batch {
  table: string;
  /** Absent for removals. */
  columns?: string[];
  parameters: unknown[];
  size: number;
}

// Each size is a prepared statement of its own, and larger ones gain little.
const LARGEST_BATCH = 32;

/** Turns writes into as few statements as keep their order within each table. */
export class WritePlanner {
  readonly #engine: EngineName;
  readonly #shapes = new Map<string, { columns?: string[]; sqlBySize: string[] }[]>();

  constructor(engine: EngineName) {
    this.#engine = engine;
  }

  plan(writes: Iterable<Write>): Statement[] {
    const steps: (Batch | Statement)[] = [];
    const open = new Map<string, Batch>();
    for (const write of writes) {
      if ("sql" in write) {
        steps.push({ sql: write.sql, parameters: write.parameters.map(storable) });
        open.clear();
        continue;
      }
      const row: Row | undefined = "row" in write ? write.row : undefined;
      let batch = open.get(write.table);
      if (!batch || batch.size === LARGEST_BATCH || !hasColumns(row, batch.columns)) {
        batch = { table: write.table, columns: row && Object.keys(row), parameters: [], size: 0 };
        open.set(write.table, batch);
        steps.push(batch);
      }
      batch.size++;
      if ("removeId" in write) batch.parameters.push(storable(write.removeId));
      else for (const column in row) batch.parameters.push(storable(row[column]));
    }
    return steps.map((step) =>
      "sql" in step ? step : { sql: this.#sqlOf(step), parameters: step.parameters, isFrequent: true },
    );
  }

  #sqlOf(batch: Batch): string {
    const shapes = this.#shapes.get(batch.table) ?? [];
    let shape = shapes.find(({ columns }) => areSame(columns, batch.columns));
    if (!shape) {
      shape = { columns: batch.columns, sqlBySize: [] };
      this.#shapes.set(batch.table, [...shapes, shape]);
    }
    const sql = shape.sqlBySize[batch.size] ?? this.#compose(batch);
    shape.sqlBySize[batch.size] = sql;
    return sql;
  }

  #compose({ table, columns, size }: Batch): string {
    let position = 0;
    const placeholder = () => (this.#engine === "sqlite" ? "?" : `$${++position}`);
    const list = (length: number, item: () => string) => Array.from({ length }, item).join(",");
    if (!columns) return `delete from "${table}" where id in (${list(size, placeholder)})`;
    const rows = list(size, () => `(${list(columns.length, placeholder)})`);
    // A fault undoes the whole transaction anyway, so SQLite need not keep a journal to undo one statement by.
    const verb = this.#engine === "sqlite" ? "insert or rollback" : "insert";
    return `${verb} into "${table}" ("${columns.join('","')}") values ${rows}`;
  }
}

function hasColumns(row: Row | undefined, columns: string[] | undefined): boolean {
  if (!row || !columns) return !row && !columns;
  let index = 0;
  for (const column in row) if (column !== columns[index++]) return false;
  return index === columns.length;
}

function areSame(a: string[] = [], b: string[] = []): boolean {
  return a.length === b.length && a.every((item, index) => item === b[index]);
}
