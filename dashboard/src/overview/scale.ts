export interface Axis {
  write(value: number): string;
  /** The least that a label can show. */
  unit: number;
  /** The top of a chart with nothing in it. */
  emptyTop: number;
}

const GRID_STEPS = 4;

/** The grid lines' labels, from the top. Each line is at a whole number of units, so that no label is rounded. */
export function scaleOf(highest: number, { write, unit, emptyTop }: Axis): { top: number; marks: string[] } {
  const step = roundUp((highest > 0 ? highest : emptyTop) / unit / GRID_STEPS) * unit;
  const marks = Array.from({ length: GRID_STEPS + 1 }, (_, line) => write(step * (GRID_STEPS - line)));
  return { top: step * GRID_STEPS, marks: marks.map((mark) => mark.replace(/\.0+\b/, "")) };
}

/** The next round whole number, so that the labels are short. */
function roundUp(value: number): number {
  const magnitude = 10 ** Math.max(0, Math.floor(Math.log10(value)));
  const steps = [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8].map((factor) => factor * magnitude);
  return steps.find((step) => step >= value && Number.isInteger(step)) ?? 10 * magnitude;
}
