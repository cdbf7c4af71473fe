// Usage over time. It asks what `brama keys usage` asks, and draws every row of the answer.

import { switcher } from "../common/form.js";
import { compact, dollars, exact } from "../common/format.js";
import { SELDOM_MS, useReading } from "../common/reading.js";
import { dateTime, now } from "../common/time.js";
import { card, shown } from "../common/ui.js";
import { h } from "../vendor/preact.js";
import { Chart, sum } from "./chart.js";

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
/** Usage is not kept for longer. */
const MOST_BARS = 402;

export const RANGES = { "24h": "24 hours", "7d": "7 days", "30d": "30 days" };

const UNITS = {
  hour: {
    step: HOUR,
    label: new Intl.DateTimeFormat("en", {
      hour: "2-digit",
      minute: "2-digit",
      hourCycle: "h23",
      timeZone: "UTC",
    }),
  },
  day: {
    step: DAY,
    label: new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" }),
  },
};

/** @typedef {{ name: string, tone: string, of: (row: Counts) => number }} Series */

/** @type {Record<string, { name: string, series: Series[] }>} */
const MEASURES = {
  calls: {
    name: "Calls",
    series: [
      { name: "Answered", tone: "info", of: (row) => row.answered },
      { name: "Failed", tone: "warn", of: (row) => row.failures },
      { name: "Abandoned", tone: "neutral", of: (row) => row.abandoned },
      { name: "Unfinished", tone: "good", of: (row) => row.unfinished },
    ],
  },
  tokens: {
    name: "Tokens",
    series: [
      { name: "Input", tone: "info", of: (row) => row.input_tokens },
      { name: "Output", tone: "good", of: (row) => row.output_tokens },
    ],
  },
  cost: {
    name: "Cost",
    series: [{ name: "At known prices", tone: "info", of: (row) => row.cost_usd ?? 0 }],
  },
};
const MEASURE_NAMES = Object.fromEntries(
  Object.entries(MEASURES).map(([key, { name }]) => [key, name]),
);

/**
 * @param {object} props
 * @param {UsagePath} props.path
 * @param {Query} props.filters With `since`, and perhaps `until` as a date.
 * @param {string} props.measure
 * @param {(measure: string) => void} props.choose
 * @param {Child} [props.tools]
 */
export function UsageCard({ path, filters, measure, choose, tools }) {
  const by =
    filters.since === "24h" || (filters.until && filters.since === filters.until) ? "hour" : "day";
  const reading = useReading(path, { ...filters, by }, { every: SELDOM_MS });
  const chosen = Object.hasOwn(MEASURES, measure) ? measure : "calls";
  const { name = "", series = [] } = MEASURES[chosen] ?? {};
  const [short, long] = chosen === "cost" ? [dollars, dollars] : [compact, exact];

  return card(
    "Usage",
    [switcher("Measure", MEASURE_NAMES, chosen, choose), tools],
    h(
      "div",
      { class: "usage" },
      shown(reading, (report) => {
        // The last series is rare, and is drawn only if it has something.
        const drawn = series.filter(({ name, of }) => name !== "Unfinished" || of(report.totals));
        const end = endOf(filters);
        const bars = starts(report, end, UNITS[by].step).map((start) => {
          const own = report.rows.filter((row) => row.at_ms === start);
          return {
            label: UNITS[by].label.format(start),
            values: drawn.map(({ of }) => sum(own.map(of))),
          };
        });
        return [
          h(Chart, { bars, series: drawn, title: `${name} by ${by} (UTC)`, short, long }),
          h("p", { class: "muted range" }, rangeOf(report, filters)),
        ];
      }),
    ),
  );
}

/** @param {Query} filters A date counts in full. */
const endOf = ({ until }) => Math.min(now(), Date.parse(`${until}T23:59:59Z`) || Infinity);

/** @type {(report: UsageReport, filters: Query) => string} */
function rangeOf({ since_ms: since }, filters) {
  const start = since === null ? "All that is kept" : `From ${dateTime(since)}`;
  return `${start}, until ${filters.until ? dateTime(endOf(filters)) : "now"}.`;
}

/**
 * The range may begin within the first bar.
 * @type {(report: UsageReport, end: number, step: number) => number[]}
 */
function starts({ rows, since_ms: since }, end, step) {
  const floor = (/** @type {number} */ ms) => ms - (ms % step);
  const last = floor(Math.max(end, rows.at(-1)?.at_ms ?? 0));
  const first = Math.min(
    Math.max(floor(since ?? 0), last - MOST_BARS * step),
    rows[0]?.at_ms ?? last,
  );
  return Array.from({ length: (last - first) / step + 1 }, (_, index) => first + index * step);
}
