/** One way in which the request that was sent differs from the one that was received. */
export interface Adjustment {
  /** A `hint` is a setting left out or moved, and strict mode refuses it. A `recovery` repairs the history. */
  kind: "hint" | "recovery";
  field: string;
  /** What happened to the field, as a short phrase. */
  change: string;
}

/** The differences found while reading and fitting one request. */
export class Adjustments {
  readonly list: Adjustment[] = [];

  hint(field: string, change: string): void {
    this.add({ kind: "hint", field, change });
  }

  leftOut(field: string): void {
    this.hint(field, "left out");
  }

  recovery(field: string, change: string): void {
    this.add({ kind: "recovery", field, change });
  }

  foreignReasoning(): void {
    this.recovery("reasoning", "another model's left out of the history");
  }

  add(adjustment: Adjustment): void {
    if (this.list.length >= MOST_ADJUSTMENTS) return;
    const isKnown = this.list.some(({ field, change }) => field === adjustment.field && change === adjustment.change);
    if (!isKnown) this.list.push(adjustment);
  }
}

// A request can hold any number of unknown fields, and the list has to fit in a header.
const MOST_ADJUSTMENTS = 40;
