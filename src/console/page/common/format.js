// Numbers and names as a person reads them.

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const EXACT = new Intl.NumberFormat("en");
const CENTS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const SMALL = new Intl.NumberFormat("en", {
  style: "currency",
  currency: "USD",
  maximumSignificantDigits: 2,
});
const MOST_NAMED = 3;

/** @param {number} value */
export const exact = (value) => EXACT.format(value);

/** @param {number} value */
export const compact = (value) => (value < 10_000 ? exact(value) : COMPACT.format(value));

/** @param {number | null} usd A sum below a dime is never shown as nothing. */
export function dollars(usd) {
  if (usd === null) return "unknown";
  const small = usd > 0 && usd < 0.1 && SMALL.format(usd);
  return small && small.length > "$0.00".length ? small : CENTS.format(usd);
}

/** @param {number} fraction Rounded down, so that 100% always means all. */
export const percent = (fraction) => `${Math.floor(fraction * 100 + 1e-9)}%`;

/** @param {number} ms */
export const duration = (ms) => (ms < 1000 ? `${ms} ms` : `${exact(Math.round(ms / 100) / 10)} s`);

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(names: string[], total?: number) => string} */
export function firstNames(names, total = names.length) {
  const named = names.slice(0, MOST_NAMED).join(", ");
  return total > MOST_NAMED ? `${named} and ${exact(total - MOST_NAMED)} more` : named;
}

/**
 * `needs_reauthorization` as "Needs reauthorization".
 * @param {string} name
 */
export const words = (name) => capital(name).replaceAll("_", " ");

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
