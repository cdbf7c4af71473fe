// One account: its state, its quota, what holds it back and, once opened, its actions.

import { compact, dollars, exact, percent, words } from "../common/format.js";
import { href } from "../common/address.js";
import { age, countdown, now } from "../common/time.js";
import { button, facts, meter, muted, note, pill, toneOfUse } from "../common/ui.js";
import { h } from "../vendor/preact.js";
import { accountActions, cure } from "./actions.js";
import { stateOf, toneOf } from "./state.js";

const MOST_SETBACKS = 3;
const MOST_STAGES = 6;

/** @type {Record<string, string>} */
const FAILURES = {
  "brama.subscriptions.usage": "Quota could not be read",
  "brama.subscriptions.discovery": "Models could not be listed",
  "brama.subscriptions.automatic-sign-in": "Sign-in failed",
  "brama.gateway.oauth-refresh": "Grant could not be refreshed",
  "brama.gateway.credential-redeem": "Credential could not be obtained",
  "brama.gateway.credential-persist": "Grant is not stored",
  "brama.dispatch.credential-selection": "Out of service",
};

/** @type {(account: Account, errors: Envelope[], open: boolean, toggle: () => void) => Child} */
export function accountRow(account, errors, open, toggle) {
  const { id, limits, measured } = account;
  const calls = `${compact(measured.requests)} ${measured.requests === 1 ? "call" : "calls"}`;
  const tokens = `${compact(measured.input_tokens + measured.output_tokens)} tokens`;
  return h(
    "li",
    { class: "account", key: id, "aria-label": id },
    h(
      "div",
      { class: "summary" },
      h(
        "div",
        null,
        button(id, toggle, { class: "name", "aria-expanded": open }),
        h("p", { class: "muted traffic" }, `${calls} · ${tokens}`),
      ),
      h(
        "div",
        { class: "quotas" },
        limits.map((limit) => quota(limit, account.stale)),
      ),
      pill(toneOf(account), words(stateOf(account))),
    ),
    h("div", { class: "notes" }, notes(account, errors, open)),
    open && h("div", { class: "more" }, details(account), accountActions(account)),
  );
}

/** @type {(limit: Limit, stale: boolean) => Child} */
function quota({ limit_id: id, used_fraction: used, resets_at_ms: resets }, stale) {
  const label = used === null ? undefined : `${id} window used${stale ? ", stale" : ""}`;
  return h(
    "div",
    { class: `quota ${stale ? "stale" : toneOfUse(used ?? 0)}`, key: id },
    muted(id),
    meter(used ?? 0, label),
    h("b", null, used === null ? "unknown" : percent(Math.min(used, 1))),
    muted(
      resets !== null &&
        (resets > now() ? ["resets ", countdown(resets)] : ["reset ", age(resets)]),
    ),
  );
}

/** @type {(account: Account, errors: Envelope[], open: boolean) => Child} */
function notes(account, errors, open) {
  const { credential, blocks, degraded, limits, automatic_sign_in: signIn } = account;
  if (account.retired) return note("", "Retired.", credential.cause);
  const readAt = Math.min(...limits.map((limit) => limit.recorded_at_ms));
  const person = account.needs_person;
  return [
    person &&
      !signIn.waiting_for &&
      note("bad", "Needs a person:", person, " ", !open && cure(account)),
    credential.state !== "active" &&
      credential.cause &&
      !person?.includes(credential.cause) &&
      note("", "Credential refused.", credential.cause),
    signIn.state === "running" && progress(signIn),
    signIn.waiting_for && note("bad", "Waiting for a person.", signIn.waiting_for),
    account.over_budget &&
      account.over_budget !== person &&
      note("warn", "Over its budget.", account.over_budget),
    firstFew(blocks, open, "blocks", (block) => blockNote(block, person)),
    firstFew(degraded, open, "failures", degradedNote),
    account.stale && note("", "Stale reading.", "Taken ", age(readAt), "."),
    errors.filter(({ detail }) => !(detail && person?.includes(detail))).map(errorNote),
  ];
}

/** @type {<T>(items: T[], open: boolean, noun: string, draw: (item: T) => Child) => Child} */
function firstFew(items, open, noun, draw) {
  if (open || items.length <= MOST_SETBACKS) return items.map(draw);
  const more = `${items.length - MOST_SETBACKS} more ${noun}.`;
  return [
    ...items.slice(0, MOST_SETBACKS).map(draw),
    note("", more, "Open the account to see them."),
  ];
}

/** @param {Target} target */
const scope = ({ model, endpoint }) =>
  (model ? ` for “${model}”` : "") + (endpoint ? ` at ${endpoint}` : "");

/** @type {(block: Block, alreadySaid: string | null) => Child} */
function blockNote(block, alreadySaid) {
  const { quota_exhausted: spent, blocked_until_ms: until, reason } = block;
  const what = spent ? "Balance spent, next try " : `Blocked${scope(block)}, back `;
  return note("warn", [what, countdown(until), "."], !alreadySaid?.includes(reason) && reason);
}

/** @param {Degradation} evidence */
const degradedNote = (evidence) =>
  note(
    "warn",
    [`Goes last${scope(evidence)}; first failed `, age(evidence.since_ms), "."],
    evidence.cause,
  );

/** @param {Envelope} error */
function errorNote({ failure_point: point, detail, context }) {
  const at = Number(context?.attempted_at_ms);
  return note("warn", [FAILURES[point] ?? point, at > 0 && [" ", age(at)], "."], detail);
}

/** @param {SignIn} signIn */
function progress({ stages }) {
  const shown = ["started", ...stages].slice(-MOST_STAGES);
  return h(
    "ol",
    { class: "stages", "aria-label": "Stages of the sign-in" },
    shown.map((stage, index) =>
      h("li", { "aria-current": index === shown.length - 1 ? "step" : null }, words(stage)),
    ),
  );
}

/** @param {Account} account */
function details({ id, credential, measured, configured, automatic_sign_in: signIn, ...account }) {
  const [expiry, last] = [credential.expires_at_ms, signIn.last_attempt];
  const period = account.budget_period === "total" ? "in total" : `a ${account.budget_period}`;
  return [
    facts([
      [
        "Credential",
        account.holds_identity ? "Cloud identity" : account.holds_grant && "OAuth grant",
      ],
      ["Login", account.login],
      ["Priority", String(account.priority)],
      [
        "Calls at once",
        account.max_concurrent === null ? "No limit" : exact(account.max_concurrent),
      ],
      ["Budget", account.budget_usd !== null && `${dollars(account.budget_usd)} ${period}`],
      [
        "Calls",
        h(
          "a",
          { href: href("requests", { account: id }) },
          `${exact(measured.requests)}, ${exact(measured.failures)} failed`,
        ),
      ],
      ["Tokens", `${compact(measured.input_tokens)} in, ${compact(measured.output_tokens)} out`],
      ["Calls of unknown usage", measured.unmeasured_calls > 0 && exact(measured.unmeasured_calls)],
      [
        "Access token",
        expiry !== null &&
          (expiry > now() ? ["expires ", countdown(expiry)] : ["expired ", age(expiry)]),
      ],
      [
        "Quarantine ends",
        account.quarantined_until_ms !== null && countdown(account.quarantined_until_ms),
      ],
      ["Last sign-in", last && [words(last.result), " ", age(last.at_ms)]],
      ["Weles run", signIn.run_id],
      ["Failed at", signIn.failure?.stage && words(signIn.failure.stage)],
    ]),
    configured &&
      note(
        "",
        "From the config.",
        `Change or remove it in ${configured.place}.`,
        configured.credential && ` Its credential is in ${configured.credential}.`,
        configured.credential?.startsWith("the variable") && " A new value needs a restart.",
      ),
  ];
}
