// The verdict on the whole pool, and whatever waits for a person.

import { isReady, needsPerson } from "./account.js";
import { narrowTo } from "./accounts.js";
import { button, find, html, note, show } from "./dom.js";
import { counted, exact } from "./format.js";
import { countdown } from "./time.js";

const MOST_NAMED = 3;

/**
 * @param {Pool} pool
 * @param {Readiness} readiness Gives the verdict, since an account may serve while it signs in.
 */
export function showOverview({ subscriptions: accounts, errors }, { providers, draining }) {
  const inService = accounts.filter((account) => !account.retired);
  const ready = inService.filter(isReady);
  const waiting = accounts.filter(needsPerson);
  const signingIn = inService.filter((account) => account.automatic_sign_in.state === "running");
  const served = new Set(
    providers.filter(({ verdict }) => verdict === "ready").map(({ provider }) => provider),
  );
  const dry = [...new Set(accounts.map(({ provider }) => provider))].filter(
    (id) => !served.has(id),
  );
  const lifts = inService.flatMap(({ blocks }) => blocks.map((block) => block.blocked_until_ms));
  const general = errors.filter((error) => !error.context?.subscription);

  let [tone, verdict] = ["good", "Every provider can serve"];
  if (draining) [tone, verdict] = ["bad", "The gateway is shutting down"];
  else if (!served.size) [tone, verdict] = ["bad", "No account can serve"];
  else if (dry.length > MOST_NAMED)
    [tone, verdict] = ["warn", `${dry.length} providers cannot serve`];
  else if (dry.length) [tone, verdict] = ["warn", `${dry.join(", ")} cannot serve`];

  document.title = waiting.length ? `(${waiting.length}) Brama` : "Brama";
  show(
    find("#overview", HTMLElement),
    html("h1", { class: `verdict ${tone}` }, verdict),
    html(
      "dl",
      { class: "tiles" },
      tile("Ready", ready.length, `of ${counted(accounts.length, "account")}`),
      tile(
        "Blocks",
        lifts.length,
        lifts.length
          ? ["next lifts ", countdown(lifts.reduce((a, b) => Math.min(a, b)))]
          : "none in force",
      ),
      tile("Signing in", signingIn.length, names(signingIn) || "no sign-in running"),
      tile(
        "Need a person",
        waiting.length,
        waiting.length
          ? button({ class: "link" }, () => narrowTo("person"), names(waiting))
          : "nothing to do",
        waiting.length ? "bad" : "",
      ),
    ),
    general.slice(0, MOST_NAMED).map((error) => note("bad", "Gateway trouble.", error.detail)),
  );
}

/** @type {(name: string, count: number, detail: import("./dom.js").Child, tone?: string) => Element} */
const tile = (name, count, detail, tone = "") =>
  html(
    "div",
    { class: `card tile ${tone}` },
    html("dt", {}, name),
    html("dd", { class: "figure" }, exact(count)),
    html("dd", { class: "muted" }, detail),
  );

/** @param {Account[]} accounts */
function names(accounts) {
  const named = accounts
    .slice(0, MOST_NAMED)
    .map((account) => account.id)
    .join(", ");
  return accounts.length > MOST_NAMED
    ? `${named} and ${exact(accounts.length - MOST_NAMED)} more`
    : named;
}
