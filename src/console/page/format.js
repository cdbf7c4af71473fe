// Numbers and names as a person reads them.

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const EXACT = new Intl.NumberFormat("en");

/** @param {number} value */
export const exact = (value) => EXACT.format(value);

/** @param {number} value */
export const compact = (value) => (value < 10_000 ? exact(value) : COMPACT.format(value));

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;

/**
 * `needs_reauthorization` as "Needs reauthorization".
 * @param {string} name
 */
export const words = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
