// The operator's actions on an account or a provider's whole pool, each asked for with a reason.

import { Refused, post } from "../common/api.js";
import { Form, confirmName, confirmationField, reasonField } from "../common/form.js";
import { counted } from "../common/format.js";
import { openDialog } from "../common/overlays.js";
import { action } from "../common/ui.js";
import { h } from "../vendor/preact.js";
import { openEdit, openReplace } from "./edit.js";
import { told } from "./told.js";
import { openTrial } from "./trial.js";

/** By route. */
const COMMANDS = {
  unblock: {
    verb: "Unblock",
    effect: "Lifts every block, also that of a spent balance, and gives a refused key another try.",
  },
  refresh: { verb: "Refresh", effect: "Gets a new access token now." },
  "sign-in": {
    verb: "Sign in",
    effect: "Starts the automatic sign-in, unless its last run forbids another.",
  },
  "cancel-sign-in": { verb: "Cancel sign-in", effect: "Ends the running sign-in, also at Weles." },
  retire: {
    verb: "Retire",
    effect: "Stops all traffic at once. The credential is kept, so this can be undone.",
  },
  reinstate: {
    verb: "Reinstate",
    effect: "Ends the retirement, so that requests are served again.",
  },
  remove: {
    verb: "Remove",
    effect:
      "Deletes the account and its stored secret, and revokes its grant. This cannot be undone.",
  },
};

/** @typedef {keyof typeof COMMANDS} Command */
/** @typedef {{ subscription_id: string } | { provider: string, revision?: string }} Targets */

/** @param {Account} account */
export function accountActions(account) {
  const { id, retired, configured, holds_grant: holdsGrant } = account;
  const signingIn = account.automatic_sign_in.state === "running";
  return h(
    "div",
    { class: "actions" },
    !retired && [
      action("Try now", () => openTrial(account)),
      account.can_unblock && command("unblock", id),
      (holdsGrant || account.holds_identity) && command("refresh", id),
      account.signs_in && command(signingIn ? "cancel-sign-in" : "sign-in", id),
    ],
    replacement(account),
    !configured && action("Settings", () => openEdit(account)),
    // One key for both, so that the focus stays on the button.
    command(retired ? "reinstate" : "retire", id, { key: "retire" }),
    account.retired_with_group &&
      action("Retire by name", () => ask("retire", id, { subscription_id: id }), {
        title: "It then stays retired when all are reinstated",
      }),
    !configured && command("remove", id, { class: "danger" }),
  );
}

/** @param {Account} account The likeliest next step, for one that needs a person. */
export function cure(account) {
  const link = { class: "link" };
  if (account.credential.state === "needs_reauthorization") return replacement(account, link);
  return account.can_unblock && command("unblock", account.id, link);
}

/** @type {(account: Account, attributes?: Attributes) => Child} */
const replacement = (account, attributes) =>
  (account.holds_grant || !account.configured) &&
  action(
    account.holds_grant ? "Replace grant" : "Replace key",
    () => openReplace(account),
    attributes,
  );

/** @type {(route: Command, id: string, attributes?: Attributes) => Child} */
export const command = (route, id, attributes) =>
  action(COMMANDS[route].verb, () => ask(route, id, { subscription_id: id }), attributes);

/**
 * The revision is the one on screen, so that the action cannot reach a group that nobody saw.
 * @type {(provider: string, count: number, revision?: string) => Child}
 */
export function groupActions(provider, count, revision) {
  const name = `${counted(count, "account")} of ${provider}`;
  /** @type {Command[]} */
  const routes = ["unblock", "retire", "reinstate"];
  return h(
    "div",
    { class: "actions" },
    routes.map((route) =>
      action(`${COMMANDS[route].verb} all`, () => ask(route, name, { provider, revision })),
    ),
  );
}

/** @type {(route: Command, name: string, targets: Targets) => void} */
function ask(route, name, targets) {
  const { verb, effect } = COMMANDS[route];
  const isFinal = route === "remove";
  const isGroup = "provider" in targets;
  const limit =
    isGroup && route === "reinstate" ? " An account that was retired by name stays retired." : "";

  /** @param {Values} values */
  async function send({ confirmation, reason }) {
    if (isFinal) confirmName(name, confirmation);
    const acted = await post(`admin/subscription-pool/${route}`, { ...targets, reason });
    if (isGroup)
      return told(targets.provider, {
        ...acted,
        result: acted.changed
          ? `${counted(acted.changed, "account")} ${acted.result}`
          : acted.result,
      });
    if (acted.result === "failed" || acted.result === "not_run")
      throw new Refused(acted.detail ?? acted.result);
    return told(name, acted.result === "started" ? { ...acted, result: "sign-in started" } : acted);
  }

  openDialog(
    h(
      Form,
      { title: `${verb} ${name}?`, about: effect + limit, verb, isFinal, send },
      isFinal && confirmationField(),
      reasonField(),
    ),
  );
}
