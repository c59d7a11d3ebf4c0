// Tables are printed as Markdown, row by row, in the form that docs/performance.md has them.

/** Prints the heading, and returns the function that prints a row. */
export function table(title: string, ...columns: string[]): (...cells: string[]) => void {
  const row = (...cells: string[]) => console.log(`| ${cells.join(" | ")} |`);
  console.log(`\n### ${title}\n`);
  row(...columns);
  console.log(`|---|${"--:|".repeat(columns.length - 1)}`);
  return row;
}

export function figure(value: number | undefined, unit = ""): string {
  if (value === undefined) return "–";
  const decimals = value < 1 ? 2 : value < 20 ? 1 : 0;
  return value.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals }) + unit;
}

export const megabytes = (bytes: number) => bytes / 2 ** 20;

export const atMost = (limit: number, value: number, unit: string) => judged(value, unit, `≤ ${limit}`, value <= limit);

export const atLeast = (limit: number, value: number, unit: string) =>
  judged(value, unit, `≥ ${limit}`, value >= limit);

function judged(value: number, unit: string, target: string, isMet: boolean): string {
  return `${figure(value, unit)} (${target}: ${isMet ? "met" : "**missed**"})`;
}
