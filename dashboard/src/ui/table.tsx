import type { ReactNode } from "react";

export interface Column<Row> {
  title: string;
  cell(row: Row): ReactNode;
  /** `number` aligns to the right, and `extra` is left out on a narrow screen. */
  className?: string;
}

interface Props<Row> {
  columns: Column<Row>[];
  rows: readonly Row[];
  idOf(row: Row): string | undefined;
}

export function Table<Row>({ columns, rows, idOf }: Props<Row>) {
  return (
    <div className="table">
      <table>
        <thead>
          <tr>
            {columns.map(({ title, className }) => (
              <th key={title} className={className}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={idOf(row)}>
              {columns.map(({ title, className, cell }) => (
                <td key={title} className={className}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** A user's text, cut to fit its cell. */
export function Clipped({ text }: { text: string }) {
  return (
    <span className="clipped" title={text}>
      {text}
    </span>
  );
}
