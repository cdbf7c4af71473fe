// What an account's state comes to.

/** @type {Record<string, string>} */
const TONES = {
  ready: "good",
  partly_blocked: "warn",
  degraded: "warn",
  over_budget: "warn",
  blocked: "warn",
  unconfirmed: "warn",
  signing_in: "info",
  needs_reauthorization: "bad",
  unavailable: "bad",
  quarantined: "bad",
};

/** @param {Account} account */
export const needsPerson = (account) => Boolean(account.needs_person);

/** @param {Account} account One whose balance was spent is asked again, but nothing shows that it works. */
export const stateOf = (account) =>
  account.state === "ready" && needsPerson(account) ? "unconfirmed" : account.state;

/** @param {Account} account Nothing holds it back, for any model. */
export const isReady = (account) => stateOf(account) === "ready";

/** @param {Account} account */
export const toneOf = (account) => TONES[stateOf(account)] ?? "";
