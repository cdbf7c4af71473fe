// Countdowns and ages, by the gateway's clock: the browser's may be wrong.

import { useEffect, useState } from "../vendor/hooks.js";
import { h } from "../vendor/preact.js";

/** A `Date` header has whole seconds, so a smaller difference says nothing. */
const LEAST_SKEW_MS = 2000;
/** Usage and budgets are kept in UTC, so the whole page speaks in it. */
const UTC = new Intl.DateTimeFormat("en", {
  dateStyle: "medium",
  timeStyle: "long",
  hourCycle: "h23",
  timeZone: "UTC",
});

let skew = 0;

export const now = () => Date.now() + skew;

/** @param {string | null} header An answer's `Date`. */
export function setClock(header) {
  const seen = Date.parse(header ?? "") + 500 - Date.now();
  if (Math.abs(seen - skew) > LEAST_SKEW_MS) skew = seen;
}

/** @param {number | string} moment */
export const dateTime = (moment) => UTC.format(new Date(moment));

/** @param {number | string} moment */
export const countdown = (moment) => h(Moment, { date: new Date(moment), direction: "until" });

/** @param {number | string} moment */
export const age = (moment) => h(Moment, { date: new Date(moment), direction: "since" });

/** @param {{ date: Date, direction: "until" | "since" }} props */
function Moment({ date, direction }) {
  const [, redraw] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => redraw((ticks) => ticks + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  const seconds = Math.ceil((date.getTime() - now()) / 1000);
  const ahead = seconds > 0 ? `in ${units(seconds).join(" ")}` : "now";
  const past = seconds > -5 ? "just now" : `${units(-seconds)[0]} ago`;
  const attributes = { class: direction, datetime: date.toISOString(), title: UTC.format(date) };
  return h("time", attributes, direction === "until" ? ahead : past);
}

/**
 * The two largest units.
 * @param {number} seconds
 */
function units(seconds) {
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 24) return [`${Math.floor(hours / 24)}d`, `${hours % 24}h`];
  if (hours) return [`${hours}h`, `${minutes % 60}m`];
  return minutes ? [`${minutes}m`, `${seconds % 60}s`] : [`${seconds}s`];
}
