// The verdict on the whole pool, and whatever waits for a person.

import { href } from "../common/address.js";
import { counted, exact, firstNames } from "../common/format.js";
import { useReading } from "../common/reading.js";
import { countdown } from "../common/time.js";
import { action, note, tile } from "../common/ui.js";
import { h } from "../vendor/preact.js";
import { command } from "./actions.js";
import { openAdd } from "./edit.js";
import { isReady, needsPerson } from "./state.js";

const MOST_NOTES = 4;

/** @param {{ pool: Pool }} props */
export function Verdict({ pool }) {
  const isDraining = useReading("readyz").data?.draining;
  const accounts = pool.subscriptions;
  const inService = accounts.filter((account) => !account.retired);
  const waiting = accounts.filter(needsPerson).map(({ id }) => id);
  const signingIn = inService
    .filter((account) => account.automatic_sign_in.state === "running")
    .map(({ id }) => id);
  const lifts = inService.flatMap(({ blocks }) => blocks.map((block) => block.blocked_until_ms));
  const [tone, verdict] = isDraining ? ["bad", "The gateway is shutting down"] : judge(pool);
  const hidden = pool.unserved.length - MOST_NOTES;

  return h(
    "section",
    { id: "overview", "aria-label": "Overview" },
    h("h1", { class: `verdict ${tone}` }, verdict),
    h(
      "div",
      { class: "notices" },
      pool.unserved.slice(0, MOST_NOTES).map((gap) => unservedNote(gap, accounts)),
      hidden > 0 &&
        h(
          "details",
          null,
          h("summary", null, `${exact(hidden)} more`),
          h(
            "div",
            { class: "notices" },
            pool.unserved.slice(MOST_NOTES).map((gap) => unservedNote(gap, accounts)),
          ),
        ),
      troubles(pool),
    ),
    h(
      "dl",
      { class: "tiles" },
      tile(
        "Ready",
        exact(accounts.filter(isReady).length),
        `of ${counted(accounts.length, "account")}`,
      ),
      tile(
        "Blocks",
        exact(lifts.length),
        lifts.length
          ? ["next lifts ", countdown(lifts.reduce((a, b) => Math.min(a, b)))]
          : "none in force",
      ),
      tile("Signing in", exact(signingIn.length), firstNames(signingIn) || "no sign-in running"),
      tile(
        "Need a person",
        exact(waiting.length),
        waiting.length
          ? h("a", { href: href("", { state: "person" }) }, firstNames(waiting))
          : "none",
        waiting.length ? "bad" : "",
      ),
    ),
  );
}

/** @param {Pool} pool What is wrong beyond any one account in the list. */
export const troubles = ({ errors, left_out: leftOut }) => [
  errors
    .filter((error) => !error.context?.subscription)
    .slice(0, MOST_NOTES)
    .map((error) => note("bad", "Gateway trouble.", error.detail)),
  leftOut.map(({ id, cause }) =>
    note(
      "warn",
      `${id} is left out,`,
      `since ${cause}. It returns once that is corrected. `,
      command("remove", id, { class: "link", "aria-label": `Remove ${id}` }),
    ),
  ),
];

/** @type {(pool: Pool) => [tone: string, verdict: string]} */
function judge({ subscriptions, unserved }) {
  const dry = unserved.filter((gap) => !gap.is_failing);
  const down = new Set(dry.filter((gap) => !gap.model).map((gap) => gap.provider));
  if (subscriptions.every(({ provider }) => down.has(provider)))
    return ["bad", "No account can serve"];
  if (!unserved.length) return ["good", "Every provider can serve"];
  const names = [...new Set((dry.length ? dry : unserved).map(nameOf))];
  const verb = dry.length ? "cannot serve" : names.length > 1 ? "are failing" : "is failing";
  return ["warn", `${firstNames(names)} ${verb}`];
}

/** @param {Unserved} gap */
const nameOf = ({ provider, model }) => (model ? `${provider}/${model}` : provider);

/** @type {(gap: Unserved, accounts: Account[]) => Child} */
function unservedNote(gap, accounts) {
  const { provider, endpoint, returns_at_ms: returns } = gap;
  const title = [
    nameOf(gap),
    endpoint && ` at ${endpoint}`,
    returns !== null && [", back ", countdown(returns)],
    ":",
  ];
  const hasNone = !accounts.some((account) => account.provider === provider);
  return note(
    "warn",
    title,
    gap.detail,
    hasNone && [
      ". ",
      action("Add one", () => openAdd({ provider }), {
        class: "link",
        "aria-label": `Add one to ${provider}`,
      }),
    ],
  );
}
