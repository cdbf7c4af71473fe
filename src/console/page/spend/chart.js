// Stacked bars, read by pointer, by arrow keys or as a table.

import { useState } from "../vendor/hooks.js";
import { h } from "../vendor/preact.js";

/** @typedef {{ name: string, tone: string }} Series */
/** @typedef {{ label: string, values: number[] }} Bar */
/** @typedef {{ bars: Bar[], series: Series[], title: string, short: (value: number) => string, long: (value: number) => string }} ChartProps */

const PLOT = { top: 20, height: 120, labels: 20 };
/** The percentage of the width that the scale takes. */
const SCALE = 12;

/** @param {number[]} values */
export const sum = (values) => values.reduce((a, b) => a + b, 0);

/** @param {ChartProps} props */
export function Chart(props) {
  const { bars, series, short } = props;
  // The bar that the legend reads out, in place of the totals.
  const [picked, pick] = useState(/** @type {number | undefined} */ (undefined));
  const bar = picked === undefined ? undefined : bars[picked];
  const entries = series.map(({ name, tone }, layer) => {
    const total = sum((bar ? [bar] : bars).map(({ values }) => values[layer] ?? 0));
    return h(
      "span",
      { class: `key ${tone}` },
      h("b", null, short(total)),
      ` ${name.toLowerCase()} `,
    );
  });
  return [
    h(
      "div",
      { class: "legend", "aria-live": bar ? "polite" : "off", "aria-atomic": true },
      entries,
      h("span", { class: "muted" }, bar?.label ?? "Total"),
    ),
    plot(props, picked, pick),
    asTable(props),
  ];
}

/** @type {(props: ChartProps, picked: number | undefined, pick: (index: number | undefined) => void) => Child} */
function plot({ bars, series, title, short, long }, picked, pick) {
  const peak = Math.max(0, ...bars.map(({ values }) => sum(values)));
  const ceiling = roundUp(peak);
  const floor = PLOT.top + PLOT.height;
  const slot = (100 - SCALE) / bars.length;
  const left = (/** @type {number} */ index) => `${SCALE + index * slot}%`;

  const grid = [0, 0.5, 1].map((part) => {
    const y = floor - part * PLOT.height;
    return [
      h("line", { x1: `${SCALE}%`, x2: "100%", y1: y, y2: y }),
      h("text", { x: 0, y: y + 4 }, short(part * ceiling)),
    ];
  });
  const labelEvery = Math.ceil(bars.length / 5);
  const columns = bars.map(({ label, values }, index) => {
    let y = floor;
    const stack = values.map((value, layer) => {
      const height = value && Math.max(1.5, (value / ceiling) * PLOT.height);
      y -= height;
      return h("rect", {
        class: series[layer]?.tone,
        x: left(index + 0.14),
        width: `${slot * 0.72}%`,
        y,
        height,
        rx: 1.5,
      });
    });
    const isLabelled = index % labelEvery === 0 && (index + 0.5) / bars.length < 0.95;
    return h(
      "g",
      { class: index === picked ? "picked" : null, onPointerOver: () => pick(index) },
      h("rect", {
        class: "slot",
        x: left(index),
        width: `${slot}%`,
        y: PLOT.top,
        height: PLOT.height,
      }),
      stack,
      isLabelled &&
        h("text", { x: left(index + 0.5), y: floor + 16, "text-anchor": "middle" }, label),
    );
  });

  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    const last = bars.length - 1;
    /** @type {Record<string, number>} */
    const moves = {
      ArrowLeft: (picked ?? last + 1) - 1,
      ArrowRight: (picked ?? -1) + 1,
      Home: 0,
      End: last,
    };
    const wanted = moves[event.key];
    if (wanted === undefined) return;
    event.preventDefault();
    pick(Math.max(0, Math.min(wanted, last)));
  }

  const leave = () => pick(undefined);
  const label = `${title}, at most ${long(peak)}. Arrow keys read each bar.`;
  return h(
    "svg",
    {
      class: "chart",
      height: floor + PLOT.labels,
      role: "img",
      tabindex: 0,
      "aria-label": label,
      onKeyDown,
      onMouseLeave: leave,
      onBlur: leave,
    },
    grid,
    columns,
    !peak &&
      h("text", { x: "55%", y: floor - 24, "text-anchor": "middle" }, "Nothing in this period"),
  );
}

/**
 * A round number at or above `value`. The half of a whole one is whole.
 * @param {number} value
 */
function roundUp(value) {
  const magnitude = 10 ** Math.floor(Math.log10(value || 1));
  const step =
    value > 0 && value < 1 ? magnitude * 2 : Math.max(2, magnitude / (value < 100 ? 1 : 5));
  return Math.max(step, Math.ceil(value / step) * step);
}

/** @param {ChartProps} props */
const asTable = ({ bars, series, title, long }) =>
  h(
    "details",
    null,
    h("summary", null, "Show as a table"),
    h(
      "table",
      { "aria-label": title },
      h(
        "thead",
        null,
        h(
          "tr",
          null,
          [title, ...series.map(({ name }) => name)].map((name) => h("th", { scope: "col" }, name)),
        ),
      ),
      h(
        "tbody",
        null,
        bars.map(({ label, values }) =>
          h(
            "tr",
            null,
            h("th", { scope: "row" }, label),
            values.map((value) => h("td", null, long(value))),
          ),
        ),
      ),
    ),
  );
