// The list of accounts: by provider, in the order in which they serve, one page at a time.

import { accountRow, isReady, needsPerson } from "./account.js";
import { groupActions } from "./actions.js";
import { post } from "./api.js";
import { button, find, html, show, toast } from "./dom.js";
import { counted, exact, messageOf } from "./format.js";

const PAGE_SIZE = 50;
const BY_NAME = new Intl.Collator("en", { numeric: true });

/** @type {Record<string, (account: Account) => boolean>} */
const FILTERS = {
  all: () => true,
  person: needsPerson,
  ready: isReady,
  unready: (account) => !isReady(account) && !account.retired,
  retired: (account) => account.retired,
};

const list = find("#accounts", HTMLElement);
const search = find("#account-search", HTMLInputElement);
const filter = find("#account-filter", HTMLSelectElement);
const readQuotas = find("#read-quotas", HTMLButtonElement);

/** @type {Pool} */
let pool = { errors: [], subscriptions: [], revisions: {} };
let page = 0;
/** @type {Set<string>} */
const opened = new Set();

/** @param {Pool} latest */
export function showAccounts(latest) {
  pool = latest;
  // Never by state: a row must not move from under the pointer.
  pool.subscriptions.sort(
    (a, b) =>
      BY_NAME.compare(a.provider, b.provider) ||
      a.priority - b.priority ||
      BY_NAME.compare(a.id, b.id),
  );
  draw();
}

/** @param {string} state */
export function narrowTo(state) {
  [filter.value, search.value] = [state, ""];
  turnTo(0);
  filter.focus();
}

function draw() {
  const sought = search.value.trim().toLowerCase();
  const matching = pool.subscriptions.filter(
    (account) =>
      FILTERS[filter.value]?.(account) &&
      `${account.id} ${account.provider}`.toLowerCase().includes(sought),
  );
  page = Math.max(0, Math.min(page, Math.ceil(matching.length / PAGE_SIZE) - 1));
  const shown = matching.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
  const providers = [...new Set(shown.map((account) => account.provider))];
  const hadFocus = list.contains(document.activeElement);
  show(
    list,
    matching.length > PAGE_SIZE && pager(shown.length, matching.length),
    providers.map((provider) => group(provider, shown)),
    !shown.length && html("p", { class: "empty" }, "No account matches."),
  );
  if (hadFocus && !list.contains(document.activeElement)) {
    find("#accounts-title", HTMLElement).focus({ preventScroll: true });
  }
}

/** @type {(provider: string, shown: Account[]) => Element} */
function group(provider, shown) {
  const members = pool.subscriptions.filter((account) => account.provider === provider);
  const key = `pool ${provider}`;
  const rows = shown
    .filter((account) => account.provider === provider)
    .map((account) => {
      const errors = pool.errors.filter((error) => error.context?.subscription === account.id);
      return accountRow(account, errors, opened.has(account.id), () => toggle(account.id));
    });
  const manage = {
    class: "link",
    "aria-expanded": String(opened.has(key)),
    "aria-label": `Manage all of ${provider}`,
  };
  return html(
    "div",
    { class: "pool", "data-key": provider },
    html(
      "header",
      {},
      html("h3", {}, provider),
      html(
        "span",
        { class: "muted" },
        `${exact(members.filter(isReady).length)} of ${exact(members.length)} ready`,
      ),
      members.length > 1 && button(manage, () => toggle(key), "Manage all"),
      members.length > 1 &&
        opened.has(key) &&
        groupActions(provider, members.length, pool.revisions[provider]),
    ),
    html("ul", {}, rows),
  );
}

/** @type {(shown: number, total: number) => Element} */
function pager(shown, total) {
  const [first, last] = [page * PAGE_SIZE + 1, page * PAGE_SIZE + shown];
  return html(
    "nav",
    { class: "pager", "aria-label": "Pages of accounts" },
    html("span", { class: "muted" }, `${exact(first)}–${exact(last)} of ${exact(total)}`),
    button({ "aria-disabled": String(first === 1) }, () => turnTo(page - 1), "Previous"),
    button({ "aria-disabled": String(last === total) }, () => turnTo(page + 1), "Next"),
  );
}

/** @param {number} wanted */
function turnTo(wanted) {
  page = wanted;
  draw();
}

/** @param {string} key */
function toggle(key) {
  if (!opened.delete(key)) opened.add(key);
  draw();
}

search.addEventListener("input", () => turnTo(0));
filter.addEventListener("change", () => turnTo(0));

readQuotas.addEventListener("click", async () => {
  if (readQuotas.ariaDisabled === "true") return;
  readQuotas.ariaDisabled = "true";
  try {
    const { errors } = /** @type {Pool} */ (await post("plan-usage"));
    const failed = errors.filter((error) => error.failure_point.endsWith(".usage")).length;
    toast(failed ? `${counted(failed, "usage report")} could not be read.` : "Usage reports read.");
  } catch (error) {
    toast(messageOf(error));
  }
  readQuotas.ariaDisabled = "false";
});
