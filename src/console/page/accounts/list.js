// The list of accounts: by provider, in the order in which they serve, one page at a time.

import { amend, go } from "../common/address.js";
import { post } from "../common/api.js";
import { searchBox, switcher } from "../common/form.js";
import { counted, exact, messageOf } from "../common/format.js";
import { toast } from "../common/overlays.js";
import { paged } from "../common/table.js";
import { action, card, empty, muted } from "../common/ui.js";
import { useState } from "../vendor/hooks.js";
import { h } from "../vendor/preact.js";
import { groupActions } from "./actions.js";
import { openAdd } from "./edit.js";
import { accountRow } from "./row.js";
import { isReady, needsPerson } from "./state.js";

const BY_NAME = new Intl.Collator("en", { numeric: true });

const STATES = {
  "": "All states",
  person: "Needs a person",
  ready: "Ready",
  unready: "Not ready",
  retired: "Retired",
};

/** @type {Map<string | undefined, (account: Account) => boolean>} */
const FILTERS = new Map([
  ["person", needsPerson],
  ["ready", isReady],
  ["unready", (account) => !isReady(account) && !account.retired],
  ["retired", (account) => account.retired],
]);

/** @param {{ pool: Pool, query: Query }} props */
export function AccountList({ pool, query }) {
  const [managed, manage] = useState("");
  const [isReading, setReading] = useState(false);
  const sought = (query.find ?? "").trim().toLowerCase();
  const matching = pool.subscriptions
    .filter(FILTERS.get(query.state) ?? Boolean)
    .filter(({ id, provider }) => `${id} ${provider}`.toLowerCase().includes(sought))
    // Never by state: a row must not move from under the pointer.
    .sort(
      (a, b) =>
        BY_NAME.compare(a.provider, b.provider) ||
        a.priority - b.priority ||
        BY_NAME.compare(a.id, b.id),
    );
  const turnTo = (/** @type {number} */ page) => go({ page: page ? String(page + 1) : "" });
  const { visible, pager } = paged(matching, (Number(query.page) || 1) - 1, turnTo, "accounts");

  /** @param {Account} account */
  function row(account) {
    const errors = pool.errors.filter((error) => error.context?.subscription === account.id);
    const isOpen = query.open === account.id;
    return accountRow(account, errors, isOpen, () => amend({ open: isOpen ? "" : account.id }));
  }

  /** @param {string} provider */
  function group(provider) {
    const members = pool.subscriptions.filter((account) => account.provider === provider);
    const isManaged = managed === provider;
    const attributes = {
      class: "link",
      "aria-expanded": isManaged,
      "aria-label": `Manage all of ${provider}`,
    };
    return h(
      "div",
      { class: "pool", key: provider },
      h(
        "header",
        null,
        h("h3", null, provider),
        muted(`${exact(members.filter(isReady).length)} of ${exact(members.length)} ready`),
        members.length > 1 && [
          action("Manage all", () => manage(isManaged ? "" : provider), attributes),
          isManaged && groupActions(provider, members.length, pool.revisions[provider]),
        ],
      ),
      h("ul", null, visible.filter((account) => account.provider === provider).map(row)),
    );
  }

  async function read() {
    if (isReading) return;
    setReading(true);
    toast(await readQuotas().catch(messageOf));
    setReading(false);
  }

  return card(
    "Accounts",
    [
      action("Read quotas", read, { "aria-disabled": isReading }),
      action("Add account", () => openAdd(), { class: "primary" }),
    ],
    h(
      "div",
      { class: "tools" },
      searchBox("Find an account", query.find, (find) => amend({ find, page: "" })),
      switcher("Show", STATES, query.state ?? "", (state) => go({ state, page: "" })),
    ),
    pager,
    [...new Set(visible.map((account) => account.provider))].map(group),
    !visible.length && empty("No account matches."),
  );
}

async function readQuotas() {
  const { errors, subscriptions } = await post("plan-usage");
  const asked = subscriptions.filter(
    (account) => account.has_usage_report && !account.retired,
  ).length;
  const failed = errors.filter((error) => error.failure_point.endsWith(".usage")).length;
  if (!asked) return "Nothing was read, since no account in service has a usage report.";
  return failed
    ? `${counted(failed, "usage report")} could not be read.`
    : `${counted(asked, "usage report")} read.`;
}
