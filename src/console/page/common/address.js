// The view and its settings live in the address, as `#/view?name=value`.

import { useLayoutEffect, useState } from "../vendor/hooks.js";

/** @returns {Address} */
function current() {
  const [view = "", ...rest] = location.hash.replace(/^#\/?/, "").split("?");
  return { view, query: Object.fromEntries(new URLSearchParams(rest.join("?"))) };
}

export function useAddress() {
  const [address, setAddress] = useState(current);
  useLayoutEffect(() => {
    const read = () => setAddress(current());
    addEventListener("hashchange", read);
    return () => removeEventListener("hashchange", read);
  }, []);
  return address;
}

/** @param {Query} query */
export function search(query) {
  const given = /** @type {string[][]} */ (Object.entries(query).filter(([, value]) => value));
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** @type {(view: string, query?: Query) => string} */
export const href = (view, query = {}) => `#/${view}${search(query)}`;

/**
 * The current address with some parameters changed.
 * @param {Query} changes
 */
export function here(changes) {
  const { view, query } = current();
  return href(view, { ...query, ...changes });
}

/** @param {Query} changes Back undoes them. */
export const go = (changes) => location.assign(here(changes));

/** @param {Query} changes Too small to be a step for Back, such as a letter typed. */
export const amend = (changes) => location.replace(here(changes));

/** @type {(query: Query, names: string[]) => Query} */
export const pick = (query, names) => Object.fromEntries(names.map((name) => [name, query[name]]));
