import { type KeyboardEvent, useState } from "react";
import { NONE } from "../text.ts";
import type { Metric } from "./metrics.ts";
import { scaleOf } from "./scale.ts";

export interface Series {
  name: string;
  color: string;
  values: (number | null)[];
}

interface Props {
  labels: string[];
  series: Series[];
  metric: Metric;
}

const MOST_LABELS = 7;

/** Stacked bars for sums and lines for the rest. A pointer or the arrow keys read off the values. */
export function Chart({ labels, series, metric }: Props) {
  const [active, setActive] = useState<number>();
  const at = (index: number) => series.map(({ values }) => Math.max(values[index] ?? 0, 0));
  const heights = labels.map((_, index) =>
    metric.isSum ? at(index).reduce((a, b) => a + b, 0) : Math.max(...at(index)),
  );
  const { top, marks } = scaleOf(Math.max(...heights), metric.axis);
  const labelEvery = Math.ceil(labels.length / MOST_LABELS);
  const move = ({ key }: KeyboardEvent) => {
    const next = (active ?? labels.length) + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? Number.NaN);
    if (labels[next]) setActive(next);
  };

  return (
    <figure className="chart">
      <div className="scale" aria-hidden="true">
        {marks.map((mark) => (
          <span key={mark}>{mark}</span>
        ))}
      </div>
      <div
        className="plot"
        role="slider"
        tabIndex={0}
        aria-label={`${metric.title} over time`}
        aria-valuenow={active ?? 0}
        aria-valuetext={active === undefined ? undefined : `${labels[active]}: ${metric.write(heights[active] ?? 0)}`}
        onKeyDown={move}
        onBlur={() => setActive(undefined)}
        onPointerLeave={() => setActive(undefined)}
      >
        {labels.map((label, index) => (
          <div
            key={index}
            className={index === active ? "column active" : "column"}
            onPointerEnter={() => setActive(index)}
          >
            {metric.isSum &&
              series.map(({ color }, layer) => (
                <i key={color} style={{ height: `${((at(index)[layer] ?? 0) / top) * 100}%`, background: color }} />
              ))}
            {(labels.length - 1 - index) % labelEvery === 0 && <small>{label}</small>}
          </div>
        ))}
        {!metric.isSum && <Lines series={series} width={labels.length} top={top} />}
        {active !== undefined && <Reading labels={labels} series={series} metric={metric} index={active} />}
      </div>
      <figcaption>
        {series.map((each) => (
          <Swatch key={each.color} {...each} />
        ))}
      </figcaption>
    </figure>
  );
}

function Lines({ series, width, top }: { series: Series[]; width: number; top: number }) {
  // A line breaks where there is no value, and "h0" leaves a dot where a value stands alone.
  const pathOf = (values: Series["values"]) =>
    values.map((value, x) =>
      value === null ? "" : `${values[x - 1] == null ? "M" : "L"}${x + 0.5} ${100 - (value / top) * 100}h0`,
    );
  return (
    <svg viewBox={`0 0 ${width} 100`} preserveAspectRatio="none" aria-hidden="true">
      {series.map(({ color, values }) => (
        <path key={color} d={pathOf(values).join("")} style={{ stroke: color }} />
      ))}
    </svg>
  );
}

function Reading({ labels, series, metric, index }: Props & { index: number }) {
  const share = (index / labels.length) * 100;
  return (
    <div
      className="reading"
      style={share > 50 ? { right: `${101 - share}%` } : { left: `${share + 100 / labels.length + 1}%` }}
    >
      <strong>{labels[index]}</strong>
      {series.map((each) => {
        const value = each.values[index];
        return (
          <div key={each.color}>
            <Swatch {...each} /> {value == null ? NONE : metric.write(value)}
          </div>
        );
      })}
    </div>
  );
}

function Swatch({ name, color }: { name: string; color: string }) {
  return (
    <span className="swatch">
      <i style={{ background: color }} />
      <span className="clipped">{name}</span>
    </span>
  );
}
