// Countdowns and ages, by the gateway's clock: the browser's may be wrong.

import { html, show } from "./dom.js";

/** A `Date` header has whole seconds, so a smaller difference says nothing. */
const LEAST_SKEW_MS = 2000;

let skew = 0;

export const now = () => Date.now() + skew;

/** @param {string | null} header An answer's `Date`. */
export function setClock(header) {
  const seen = Date.parse(header ?? "") + 500 - Date.now();
  if (Math.abs(seen - skew) > LEAST_SKEW_MS) skew = seen;
}

/** @param {number} ms */
export const countdown = (ms) => moment(ms, "until");

/** @param {number} ms */
export const age = (ms) => moment(ms, "since");

export function tick() {
  for (const element of document.querySelectorAll("time")) {
    show(element, phrase(Date.parse(element.dateTime), element.className));
  }
}

/** @type {(ms: number, direction: string) => Element} */
function moment(ms, direction) {
  const date = new Date(ms);
  const attributes = {
    class: direction,
    datetime: date.toISOString(),
    title: date.toLocaleString(),
  };
  return html("time", attributes, phrase(ms, direction));
}

/** @type {(ms: number, direction: string) => string} */
function phrase(ms, direction) {
  const seconds = Math.ceil((ms - now()) / 1000);
  if (direction === "until") return seconds > 0 ? `in ${units(seconds).join(" ")}` : "now";
  return seconds > -5 ? "just now" : `${units(-seconds)[0]} ago`;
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
